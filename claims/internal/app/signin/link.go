package signin

import (
	"net/http"

	"github.com/superstep-go/superstep/claims/internal/dataset"
)

// LinkPath is where [Gate.Redeem] must be served.
const LinkPath = "/sign-in/link"

func (g *Gate) issueLink(h dataset.Handler) {
	g.config.OnLink(h, g.config.URL+LinkPath+"?code="+g.links.issue(h))
}

// Redeem signs in the handler whose one-time link was opened.
func (g *Gate) Redeem(w http.ResponseWriter, r *http.Request) error {
	h, ok := g.links.take(r.FormValue("code"))
	if !ok {
		return refuse("that link has been used, or is out of date")
	}
	g.admit(w, h)
	g.issueLink(h)
	return nil
}
