package main

import (
	"fmt"
	"slices"
)

// A score measures retrieval over several questions.
type score struct{ questions, pages, recall, reciprocalRank float64 }

// add scores one question. Recall is the share of the relevant pages that were
// retrieved. Reciprocal rank is 1/n if the first of them came nth, and 0 if none did.
func (s *score) add(retrieved, relevant []string) {
	found := 0
	for i, key := range retrieved {
		if slices.Contains(relevant, key) {
			if found++; found == 1 {
				s.reciprocalRank += 1 / float64(i+1)
			}
		}
	}
	s.recall += float64(found) / float64(len(relevant))
	s.pages += float64(len(retrieved))
	s.questions++
}

// String gives the means. It includes the pages read, as reading more buys recall.
func (s score) String() string {
	return fmt.Sprintf("recall %.2f, reciprocal rank %.2f, pages read %.1f",
		s.recall/s.questions, s.reciprocalRank/s.questions, s.pages/s.questions)
}
