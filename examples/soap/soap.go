package main

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/superstep-go/superstep/graph"
)

// An envelope holds a message of type T, whose XMLName names it, or else a fault.
type envelope[T any] struct {
	XMLName xml.Name `xml:"http://schemas.xmlsoap.org/soap/envelope/ Envelope"`
	Body    struct {
		Fault   *fault `xml:"http://schemas.xmlsoap.org/soap/envelope/ Fault"`
		Message *T     `xml:",any"`
	}
}

type fault struct {
	Code   string `xml:"faultcode"`
	Reason string `xml:"faultstring"`
}

func (f *fault) Error() string { return fmt.Sprintf("SOAP fault %q: %q", f.Code, f.Reason) }

// class returns Server for a code such as soap:Server.Busy.
func (f *fault) class() string {
	code := strings.TrimSpace(f.Code)
	class, _, _ := strings.Cut(code[strings.Index(code, ":")+1:], ".")
	return class
}

// Permanent tells graph.Retry that only the server's own faults are worth another try.
func (f *fault) Permanent() bool { return f.class() != "Server" }

const maxResponse = 1 << 20

// call never decides by the HTTP status: SOAP sends every fault as a 500, the
// caller's own mistakes included, and some services send them as a 200.
func call[Response, Request any](ctx context.Context, url, action string, request Request) (none Response, _ error) {
	var sent envelope[Request]
	sent.Body.Message = &request
	body, err := xml.Marshal(sent)
	if err != nil {
		return none, graph.Permanent(err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return none, graph.Permanent(err)
	}
	req.Header.Set("Content-Type", "text/xml; charset=utf-8")
	req.Header.Set("SOAPAction", `"`+action+`"`)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return none, err
	}
	defer resp.Body.Close()

	switch got, err := decode[Response](resp.Body); {
	case err != nil:
		return none, fmt.Errorf("the answer (HTTP %d) is not the SOAP message expected: %w", resp.StatusCode, err)
	case got.Body.Fault != nil:
		return none, got.Body.Fault
	case got.Body.Message == nil:
		return none, graph.Permanent(errors.New("the answer's body is empty"))
	default:
		return *got.Body.Message, nil
	}
}

// decode reads an envelope. encoding/xml ignores a DTD, and fails at any entity but
// XML's own five, so none is ever fetched or expanded. Keep Strict on, and Entity nil.
func decode[T any](r io.Reader) (e envelope[T], _ error) {
	limited := &io.LimitedReader{R: r, N: maxResponse + 1}
	d := xml.NewDecoder(limited)
	d.CharsetReader = charset.NewReaderLabel // old services often declare ISO-8859-1
	err := d.Decode(&e)
	if err != nil && limited.N == 0 {
		err = graph.Permanent(errors.New("it is larger than 1 MiB"))
	}
	return e, err
}
