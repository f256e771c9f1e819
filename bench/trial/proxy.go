package trial

import (
	"bytes"
	"net"
	"sync/atomic"
	"time"
)

// proxy listens on loopback and relays to target, at the lab's distance.
func (l *Lab) proxy(target string) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	l.Defer(listener.Close)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(client, target)
		}
	}()
	return listener.Addr().String(), nil
}

// relay counts a round trip each time that the client speaks after the server has.
func (l *Lab) relay(client net.Conn, target string) {
	server, err := net.Dial("tcp", target)
	if err != nil {
		client.Close()
		return
	}
	var waiting atomic.Bool
	go forward(client, server, l.Distance/2, func() { waiting.Store(false) })
	forward(server, client, l.Distance/2, func() {
		if !waiting.Swap(true) {
			l.roundTrips.Add(1)
		}
	})
}

// forward copies src to dst and then closes it. Bytes arrive late by delay but
// do not hold up those behind them, as on a long wire.
func forward(dst, src net.Conn, delay time.Duration, heard func()) {
	type packet struct {
		data []byte
		due  time.Time
	}
	wire := make(chan packet, 1024)
	go func() {
		defer close(wire)
		buffer := make([]byte, 64<<10)
		for {
			n, err := src.Read(buffer)
			if err != nil {
				return
			}
			heard()
			wire <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	defer dst.Close()
	for p := range wire {
		time.Sleep(time.Until(p.due))
		_, _ = dst.Write(p.data) // if dst is gone, the other direction closes src
	}
}
