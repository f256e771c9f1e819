package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/memory"
	sqlitememory "github.com/superstep-go/superstep/nodes/memory/sqlite"
)

var shelf = memory.Namespace{"handbook"}

// shelve stores an invented handbook, to be searched by its words. With
// memory.WithEmbedder it would be searched by meaning too.
func shelve(ctx context.Context, db *sql.DB) (*memory.Store, error) {
	pages, err := sqlitememory.New(ctx, db)
	if err != nil {
		return nil, err
	}
	for _, page := range [][2]string{
		{"leave", "Staff get 28 days of annual leave."},
		{"sickness", "Sickness of over five days needs a doctor's note."},
		{"equipment", "Report a lost or stolen laptop to IT within one hour."},
		{"flights", "Flights under six hours are booked in economy."},
		{"meals", "Meals while travelling are repaid up to $60 daily."},
		{"parking", "The car park is closed over the Christmas holiday."},
	} {
		if err := pages.Put(ctx, shelf, page[0], query{page[1]}); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

// search returns the best three pages' keys, and their text for a model.
func search(ctx context.Context, pages *memory.Store, words string) (keys []string, text string, err error) {
	hits, err := pages.Search(ctx, shelf, memory.Query{Text: words, Limit: 3})
	for _, hit := range hits {
		keys = append(keys, hit.Key)
		text += fmt.Sprintf("[%s] %s\n", hit.Key, hit.Value)
	}
	return keys, cmp.Or(text, "No page has those words."), err
}

// questions are model-labelled with the pages that answer them.
var questions = []struct {
	text     string
	relevant []string
}{
	{"My laptop was stolen. What now?", []string{"equipment"}},
	{"How much holiday can I take?", []string{"leave"}},
	{"Which class are flights in, and who pays for dinner?", []string{"flights", "meals"}},
}

// script stands in for both agents. The searches really run, but their words were
// chosen with the handbook in view, so the researcher's offline score is no model's.
func script() *chattest.Scripted {
	var steps []chattest.Step
	for i, turn := range []struct {
		searches []string
		answer   string
	}{
		{[]string{"stolen laptop"}, "Tell IT within one hour [equipment]."},
		{[]string{"holiday", "annual leave"}, "28 days a year [leave]."},
		{[]string{"flights", "meals"}, "Economy under six hours [flights]; meals are repaid up to $60 daily [meals]."},
	} {
		steps = append(steps, chattest.Call("research", fmt.Sprintf(`{"text":%q}`, questions[i].text)))
		for _, words := range turn.searches {
			steps = append(steps, chattest.Call("search", fmt.Sprintf(`{"text":%q}`, words)))
		}
		steps = append(steps, chattest.Say(turn.answer), chattest.Say(turn.answer))
	}
	return chattest.Script(steps...)
}
