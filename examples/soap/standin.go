package main

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
)

// An orderService stands in for the old system. It is too busy for its first request.
type orderService struct {
	log   io.Writer
	awake atomic.Bool
}

var ordersOf = map[string]string{
	"C-1": `<o:Order id="1042"><o:Status>shipped</o:Status></o:Order>`,
	"C-2": `<o:Order id="1043"><o:Status>packed</o:Status></o:Order><o:Order id="977"><o:Status>delivered</o:Status></o:Order>`,
	"C-3": ``,
}

const (
	envelopeXML = `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>%s</s:Body></s:Envelope>`
	faultXML    = `<s:Fault><faultcode>%s</faultcode><faultstring>%s</faultstring></s:Fault>`
	ordersXML   = `<o:GetOrdersResponse xmlns:o="urn:example:orders">%s</o:GetOrdersResponse>`
)

func (s *orderService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	fail := func(code, reason string) {
		fmt.Fprintf(s.log, "service    HTTP 500, fault %s\n", code)
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprintf(w, envelopeXML, fmt.Sprintf(faultXML, code, reason))
	}
	request, err := decode[getOrders](r.Body)
	if err != nil || request.Body.Message == nil || r.Header.Get("SOAPAction") != `"urn:example:orders#GetOrders"` {
		fail("s:Client", "the request is not a GetOrders")
		return
	}
	switch orders, known := ordersOf[request.Body.Message.Customer]; {
	case !s.awake.Swap(true):
		fail("s:Server.Busy", "try again shortly")
	case !known:
		fail("s:Client.UnknownCustomer", "there is no such customer")
	default:
		fmt.Fprintln(s.log, "service    HTTP 200")
		fmt.Fprintf(w, envelopeXML, fmt.Sprintf(ordersXML, orders))
	}
}
