package inspector

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
)

const threadsPerPage = 50

var statuses = []checkpoint.Status{
	checkpoint.Interrupted, checkpoint.Running, checkpoint.Failed, checkpoint.Paused, checkpoint.Sleeping, checkpoint.Done, checkpoint.Empty,
}

// A threadsPage is one page of the threads that match a query.
type threadsPage struct {
	Query    url.Values
	Statuses []checkpoint.Status
	Filter   checkpoint.Filter
	Threads  []checkpoint.Thread
	// Newest and Older link to other pages, where there are any.
	Newest, Older string
}

// Wants reports whether the query names a status.
func (p threadsPage) Wants(status checkpoint.Status) bool {
	return slices.Contains(p.Filter.Status, status)
}

func (in *inspector) serveThreads(w http.ResponseWriter, r *http.Request) (err error) {
	p := threadsPage{Query: r.URL.Query(), Statuses: statuses}
	if p.Filter, err = filterOf(p.Query); err != nil {
		return err
	}
	p.Filter.Limit = threadsPerPage + 1 // to learn whether there are more
	link := r.URL.Query()
	if link.Del("before"); p.Filter.Before != 0 {
		p.Newest = "?" + link.Encode()
	}
	for row, err := range checkpoint.Threads(r.Context(), in.store, p.Filter) {
		if err != nil {
			return err
		}
		if len(p.Threads) == threadsPerPage {
			link.Set("before", strconv.FormatInt(p.Threads[threadsPerPage-1].Serial, 10))
			p.Older = "?" + link.Encode()
			break
		}
		p.Threads = append(p.Threads, row)
	}
	return render(w, http.StatusOK, "threads.html", p)
}

func filterOf(query url.Values) (f checkpoint.Filter, err error) {
	if f.Graph = strings.TrimSpace(query.Get("graph")); f.Graph != "" {
		if err := checkpoint.CheckID("graph name", f.Graph); err != nil {
			return f, requestError{err}
		}
	}
	for _, status := range query["status"] {
		if !slices.Contains(statuses, checkpoint.Status(status)) {
			return f, badRequest("%q is not a thread's status", status)
		}
		f.Status = append(f.Status, checkpoint.Status(status))
	}
	if pair := strings.TrimSpace(query.Get("meta")); pair != "" {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return f, badRequest("to filter by metadata, write key=value, not %q", pair)
		}
		f.Metadata = map[string]string{strings.TrimSpace(key): strings.TrimSpace(value)}
		if err := checkpoint.CheckMetadata(f.Metadata); err != nil {
			return f, requestError{err}
		}
	}
	if age := query.Get("age"); age != "" {
		text, older := strings.CutPrefix(age, ">")
		d, err := time.ParseDuration(text)
		switch {
		case err != nil:
			return f, badRequest("%q is not an age such as 24h or >24h", age)
		case older:
			f.UpdatedBefore = time.Now().Add(-d)
		default:
			f.UpdatedAfter = time.Now().Add(-d)
		}
	}
	f.Before, err = number(query, "before", int64(0))
	return f, err
}
