package langfuse

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
)

// A Dataset is a named set of cases to run experiments on.
type Dataset struct {
	Name  string
	Items []Item

	id string
	// foreign holds the ids of items that [Client.PutDataset] did not make.
	foreign map[string]bool
}

// An Item is one case. Its values are anything that encodes as JSON.
type Item struct {
	// ID is unique in its dataset.
	ID       string `json:"id"`
	Input    any    `json:"input,omitzero"`
	Expected any    `json:"expectedOutput,omitzero"`
	Metadata any    `json:"metadata,omitzero"`
}

// itemID qualifies an id, since Langfuse wants it unique in the whole project.
func (d Dataset) itemID(id string) string {
	if d.foreign[id] {
		return id
	}
	return d.prefix() + id
}

func (d Dataset) prefix() string { return url.QueryEscape(d.Name) + ":" }

// PutDataset creates a dataset if there is none of that name, and adds the items or replaces
// those with the same ids. They are sent as they are, unredacted. The result can be given to
// [Client.Experiment] even after an error, or if the client is disabled.
func (c *Client) PutDataset(ctx context.Context, name string, items []Item) (Dataset, error) {
	d := Dataset{Name: name, Items: items}
	bodies, err := d.encodeItems()
	if err == nil && c.Enabled() {
		err = c.upload(ctx, &d, bodies)
	}
	if err != nil {
		return d, fmt.Errorf("langfuse: dataset %q: %w", name, err)
	}
	return d, nil
}

func (d Dataset) encodeItems() ([][]byte, error) {
	var bodies [][]byte
	seen := map[string]bool{"": true}
	for i, item := range d.Items {
		if seen[item.ID] {
			return nil, fmt.Errorf("item %d has the id %q, which is empty or taken", i+1, item.ID)
		}
		seen[item.ID], item.ID = true, d.itemID(item.ID)
		body, err := json.Marshal(struct {
			Item
			Dataset string `json:"datasetName"`
		}{item, d.Name})
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		bodies = append(bodies, body)
	}
	return bodies, nil
}

func (c *Client) upload(ctx context.Context, d *Dataset, items [][]byte) error {
	var created struct {
		ID string `json:"id"`
	}
	body, err := json.Marshal(map[string]string{"name": d.Name})
	if err == nil {
		err = c.request(ctx, http.MethodPost, "/v2/datasets", body, &created)
	}
	if err != nil {
		return err
	}
	d.id = created.ID
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, item := range items {
		group.Go(func() error { return c.request(ctx, http.MethodPost, "/dataset-items", item, nil) })
	}
	return group.Wait()
}

// Dataset fetches a dataset's active items. Their values are each a
// jsontext.Value, or nil.
func (c *Client) Dataset(ctx context.Context, name string) (Dataset, error) {
	if !c.Enabled() {
		return Dataset{}, errors.New("langfuse: fetching a dataset needs LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY")
	}
	d := Dataset{Name: name, foreign: map[string]bool{}}
	for page, pages := 1, 1; page <= pages; page++ {
		var answer struct {
			Data []struct {
				ID       string         `json:"id"`
				Dataset  string         `json:"datasetId"`
				Status   string         `json:"status"`
				Input    jsontext.Value `json:"input"`
				Expected jsontext.Value `json:"expectedOutput"`
				Metadata jsontext.Value `json:"metadata"`
			} `json:"data"`
			Meta struct {
				Pages int `json:"totalPages"`
			} `json:"meta"`
		}
		path := fmt.Sprintf("/dataset-items?datasetName=%s&page=%d", url.QueryEscape(name), page)
		if err := c.request(ctx, http.MethodGet, path, nil, &answer); err != nil {
			return Dataset{}, fmt.Errorf("langfuse: dataset %q: %w", name, err)
		}
		pages = answer.Meta.Pages
		for _, item := range answer.Data {
			if item.Status != "ARCHIVED" {
				id, own := strings.CutPrefix(item.ID, d.prefix())
				d.id, d.foreign[id] = item.Dataset, !own
				d.Items = append(d.Items, Item{id, present(item.Input), present(item.Expected), present(item.Metadata)})
			}
		}
	}
	return d, nil
}

func present(v jsontext.Value) any {
	if len(v) == 0 || v.Kind() == 'n' {
		return nil
	}
	return v
}
