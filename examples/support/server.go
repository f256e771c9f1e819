package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	maxMessage = 2000 // bytes
	maxBody    = 16 << 10
)

// customers maps the hash of each bearer token to its customer, so that the time
// that a look-up takes says nothing of the tokens.
type customers map[[sha256.Size]byte]string

var credential = regexp.MustCompile(`^([\w.-]+)=(\S{16,})$`)

// parseCustomers reads a list such as "ada=TOKEN,bo=TOKEN".
func parseCustomers(list string) (customers, error) {
	known := customers{}
	for i, entry := range strings.Split(list, ",") {
		match := credential.FindStringSubmatch(strings.TrimSpace(entry))
		if match == nil {
			return nil, fmt.Errorf("SUPPORT_TOKENS: entry %d is not CUSTOMER=TOKEN, with a token of 16 characters or more", i+1)
		}
		hash := sha256.Sum256([]byte(match[2]))
		if known[hash] != "" {
			return nil, fmt.Errorf("SUPPORT_TOKENS: entry %d repeats a token", i+1)
		}
		known[hash] = match[1]
	}
	return known, nil
}

func (c customers) of(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return c[sha256.Sum256([]byte(token))]
}

// A request holds a message, or else the id of an earlier one and a yes or no.
type request struct {
	Message string `json:"message"`
	ID      string `json:"id"`
	Confirm *bool  `json:"confirm"`
}

var messageID = regexp.MustCompile(`^[A-Z2-7]{1,64}$`)

func (d *desk) handler(known customers) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		respond(w, http.StatusOK, map[string]string{"status": "ok"})
	})
	mux.HandleFunc("POST /chat", func(w http.ResponseWriter, r *http.Request) {
		customer := known.of(r)
		if customer == "" {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "a customer's bearer token is needed")
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
		defer cancel()

		var req request
		err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxBody), &req, json.RejectUnknownMembers(true))
		_, tooLarge := errors.AsType[*http.MaxBytesError](err)
		switch {
		case tooLarge || len(req.Message) > maxMessage:
			refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("a message may have %d bytes", maxMessage))
		case err != nil:
			refuse(w, http.StatusBadRequest, err.Error())
		case strings.TrimSpace(req.Message) != "" && req.ID == "" && req.Confirm == nil:
			respond(w, http.StatusOK, d.ask(ctx, customer, req.Message))
		case req.Message == "" && messageID.MatchString(req.ID) && req.Confirm != nil:
			if o, err := d.confirm(ctx, customer, req.ID, *req.Confirm); err != nil {
				refuse(w, http.StatusNotFound, err.Error())
			} else {
				respond(w, http.StatusOK, o)
			}
		default:
			refuse(w, http.StatusBadRequest, "send either a message, or confirm and the id that an answer gave")
		}
	})
	return mux
}

func refuse(w http.ResponseWriter, status int, why string) {
	respond(w, status, map[string]string{"error": why})
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	if err := json.MarshalWrite(w, body); err != nil {
		log.Print("responding: ", err)
	}
}
