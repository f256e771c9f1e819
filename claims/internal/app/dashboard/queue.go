package dashboard

import (
	"net/http"
	"slices"

	"github.com/superstep-go/superstep/claims/internal/app/office"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/dispatch"
	"github.com/superstep-go/superstep/claims/internal/firm"
)

// pageSize is how many claims the queue shows at once.
const pageSize = 100

type tile struct {
	office.Stage
	Count int
}

type queueView struct {
	Tiles []tile
	// Only is the key of the stage that is shown, or empty for all of them.
	Only      string
	Claims    []backend.Record
	Customers map[string]string
	// Previous and Next number the pages on either side, and are 0 where there is none.
	Previous, Next int

	Dispatch          dispatch.Report
	Trouble           string
	Agents, MaxAgents int
}

func (d *Dashboard) queue(r *http.Request) (page, error) {
	v := queueView{Only: r.URL.Query().Get("stage"), Customers: map[string]string{}, Agents: office.DefaultAgents, MaxAgents: dispatch.MaxAgents}
	here, trouble := d.Office.Progress(office.Dispatching)
	// The dispatch is read first, so that one that has finished is never shown over claims that have not.
	var err error
	if v.Dispatch, err = dispatch.Latest(r.Context(), d.Office.Firm); err != nil {
		return page{}, err
	}
	if v.Trouble = trouble; here && v.Dispatch.Status == firm.Stopped {
		v.Dispatch.Status = firm.Running // it is stored, and about to take its lease
	}
	if v.Claims, err = d.records.List(r.Context()); err != nil {
		return page{}, err
	}
	customers, err := d.records.Customers(r.Context())
	for _, c := range customers {
		v.Customers[c.ID] = c.Name
	}

	groups := office.ByStage(v.Claims)
	for _, stage := range office.Stages {
		v.Tiles = append(v.Tiles, tile{stage, len(groups[stage.Key])})
	}
	if v.Only != "" {
		v.Claims = groups[v.Only]
	}
	if pages := slices.Collect(slices.Chunk(v.Claims, pageSize)); len(pages) > 1 {
		n, _ := number("page", r.URL.Query().Get("page")) // anything else is the first
		n = min(max(n, 1), len(pages))
		v.Claims, v.Previous, v.Next = pages[n-1], n-1, (n+1)%(len(pages)+1)
	}
	url := "/"
	if r.URL.RawQuery != "" {
		url += "?" + r.URL.Query().Encode()
	}
	return page{template: "queue", Title: "Queue", Section: "queue", URL: url, Busy: v.Dispatch.Status == firm.Running, Data: v}, err
}

func (d *Dashboard) dispatch(r *http.Request) (string, error) {
	agents, err := number("the number of agents", r.PostFormValue("agents"))
	if err == nil {
		_, err = d.Office.Dispatch(r.Context(), office.Order{Agents: agents})
	}
	return "/", err
}
