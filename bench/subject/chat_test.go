package subject

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestGrowthIsTheLastTenthOfTheTurnsOverTheFirst(t *testing.T) {
	marks := []time.Time{{}}
	for turn := range 20 {
		marks = append(marks, marks[turn].Add(time.Duration(turn+1)*time.Second))
	}
	require.Equal(t, (19.0+20)/(1+2), growth(marks))
}
