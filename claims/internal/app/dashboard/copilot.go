package dashboard

import (
	"html/template"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/claims/internal/app/access"
	"github.com/superstep-go/superstep/claims/internal/app/copilot"
	"github.com/superstep-go/superstep/nodes/chat"
)

// An exchange is something said, or else a tool's call with its result, if that has come.
type exchange struct {
	Role       chat.Role
	Text       string
	Tool, Args string
	Result     *chat.Message
}

func exchanges(messages []chat.Message) (list []exchange) {
	calls := map[string]int{}
	for _, m := range messages {
		if m.Role == chat.RoleTool {
			if i, ok := calls[m.CallID]; ok {
				list[i].Result = &m
			}
		} else if m.Text != "" {
			list = append(list, exchange{Role: m.Role, Text: m.Text})
		}
		for _, call := range m.ToolCalls {
			e := exchange{Tool: call.Name}
			if args := string(call.Args); args != "{}" {
				e.Args = args
			}
			calls[call.ID], list = len(list), append(list, e)
		}
	}
	return list
}

// A piece is one line of JSON to the sidebar's script. Each field that is set changes the sidebar.
type piece struct {
	// ID is the conversation's. Menu and Log replace those parts.
	ID   string        `json:"id,omitzero"`
	Menu template.HTML `json:"menu,omitzero"`
	Log  template.HTML `json:"log,omitzero"`
	// Text adds to the reply that is being written, which Reset first empties.
	Text  string `json:"text,omitzero"`
	Reset bool   `json:"reset,omitzero"`
	Error string `json:"error,omitzero"`
}

// A sidebar streams pieces in answer to one request.
type sidebar struct {
	*Dashboard
	w http.ResponseWriter
	r *http.Request
}

func (d *Dashboard) sidebar(w http.ResponseWriter, r *http.Request) sidebar {
	w.Header().Set("Content-Type", "application/x-ndjson")
	return sidebar{d, w, r}
}

func (s sidebar) send(p piece, err error) {
	if err != nil {
		_, text := access.Explain(s.r, err)
		p = piece{Error: capitalize(text) + "."}
	}
	// A browser that has gone cancels the request, which ends the turn.
	if line, err := json.Marshal(p); err == nil {
		_, _ = s.w.Write(append(line, '\n'))
		_ = http.NewResponseController(s.w).Flush()
	}
}

func (s sidebar) show(u copilot.Update) {
	if u.Conversation == nil {
		s.send(piece{Text: u.Delta.Text, Reset: u.Delta.Reset}, nil)
		return
	}
	log, err := s.execute("copilot-log", struct {
		*copilot.Conversation
		Exchanges []exchange
	}{u.Conversation, exchanges(u.Conversation.Messages)})
	s.send(piece{Log: log}, err)
}

// menu lists the handler's conversations. It returns the id of the one to show: that which is wanted, or a new one.
func (s sidebar) menu(wanted string) string {
	headings, err := s.Copilot.List(s.r.Context())
	if err != nil {
		s.send(piece{}, err)
		return copilot.NewID()
	}
	if wanted == "" && len(headings) > 0 {
		wanted = headings[0].ID
	}
	if !slices.ContainsFunc(headings, func(h copilot.Heading) bool { return h.ID == wanted }) {
		wanted = copilot.NewID()
		headings = slices.Insert(headings, 0, copilot.Heading{ID: wanted, Title: "New conversation"})
	}
	menu, err := s.execute("copilot-menu", struct {
		Current  string
		Headings []copilot.Heading
	}{wanted, headings})
	s.send(piece{ID: wanted, Menu: menu}, err)
	return wanted
}

// conversation shows the one that is asked for: with no id the latest, and with an unknown one a new one.
func (d *Dashboard) conversation(w http.ResponseWriter, r *http.Request) {
	s := d.sidebar(w, r)
	if conversation, err := d.Copilot.Get(r.Context(), s.menu(r.FormValue("id"))); err != nil {
		s.send(piece{}, err)
	} else {
		s.show(copilot.Update{Conversation: &conversation})
	}
}

// turn takes a message, or the answer to a card.
func (d *Dashboard) turn(w http.ResponseWriter, r *http.Request) {
	s, id, err := d.sidebar(w, r), r.PathValue("id"), parseForm(r)
	if card := r.PostFormValue("card"); err == nil && card != "" {
		err = d.Copilot.Answer(r.Context(), id, card, r.PostFormValue("answer") == "confirm", s.show)
	} else if err == nil {
		if err = d.Copilot.Say(r.Context(), id, prose(r, "message"), s.show); err == nil {
			s.menu(id)
		}
	}
	if err != nil {
		s.send(piece{}, err)
	}
}
