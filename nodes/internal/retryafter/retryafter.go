// Package retryafter reads how long a service asks its client to wait.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// In returns the wait that a response's header asks for, at most a day, or zero.
// Retry-After holds seconds or a date. Azure and OpenAI also send milliseconds.
func In(header http.Header) time.Duration {
	seconds, _ := strconv.ParseFloat(header.Get("Retry-After"), 64)
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(date).Seconds()
	}
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	}
	return Seconds(seconds)
}

// Seconds turns a number that a service sent into a wait between zero and a day.
func Seconds(seconds float64) time.Duration {
	if seconds > 0 {
		return time.Duration(min(seconds, 24*60*60) * float64(time.Second))
	}
	return 0
}
