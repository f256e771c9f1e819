package trial

import (
	"math/rand/v2"

	"github.com/google/uuid"
)

const (
	// MessageBytes is the length of each message of a chat.
	MessageBytes = 1024
	// ColdLoads is how many times a run loads its chat, to take the median.
	ColdLoads = 10
)

// Text returns n random letters and spaces.
func Text(n int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ "
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[rand.IntN(len(alphabet))]
	}
	return string(text)
}

// IDs returns n new UUIDs.
func IDs(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = uuid.NewString()
	}
	return ids
}
