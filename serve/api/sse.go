package api

import (
	"strconv"
	"strings"
	"sync"

	"github.com/superstep-go/superstep/serve/worker"
)

// An eventStream is a response of server-sent events. They gather until flush.
type eventStream struct {
	*openResponse
	// buffer is nil between flushes. Its memory is lent by spare, or is new.
	buffer []byte
	spare  *[]byte
	// err is the first failure to encode an event.
	err error
}

// spareBuffers are shared, so that a stream which waits holds none.
var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *call) openEventStream() *eventStream {
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no")
	return &eventStream{openResponse: c.keepOpen(": heartbeat\n\n")}
}

// begin starts an event. Its data, which has no line break, is appended to the buffer next.
func (s *eventStream) begin(name string) {
	if s.spare == nil {
		s.spare = spareBuffers.Get().(*[]byte)
		s.buffer = *s.spare
	}
	s.buffer = append(append(append(s.buffer, "event: "...), name...), "\ndata: "...)
}

func (s *eventStream) appendJSON(data any) {
	body, err := marshal(data)
	if s.buffer = append(s.buffer, body...); s.err == nil {
		s.err = err
	}
}

// finish ends an event, which has no id if that is empty.
func (s *eventStream) finish(id []byte) {
	if len(id) > 0 {
		s.buffer = append(append(s.buffer, "\nid: "...), id...)
	}
	s.buffer = append(s.buffer, "\n\n"...)
}

func (s *eventStream) add(name string, id []byte, data any) {
	s.begin(name)
	s.appendJSON(data)
	s.finish(id)
}

// flush sends the events that have gathered, and the response's header if it has not gone.
func (s *eventStream) flush() error {
	if s.err != nil {
		return s.err
	}
	err := s.send(s.buffer)
	if s.spare != nil && cap(s.buffer) <= 2*bufferSize {
		*s.spare = s.buffer[:0]
		spareBuffers.Put(s.spare)
	}
	s.buffer, s.spare = nil, nil
	return err
}

// follow passes the events of a view's run through it, and sends what that adds to
// the stream, until the run ends.
func (s *eventStream) follow(c *call, v *runView) (err error) {
	v.Run, err = c.server.parts.Follow(c.Context(), v.Run, func(events []worker.Event) error {
		for i := range events {
			if err := v.add(&events[i], c.server.parts.StateOf(&events[i])); err != nil {
				return err
			}
			if len(s.buffer) > bufferSize || i == len(events)-1 && len(s.buffer) > 0 {
				if err := s.flush(); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return err
}

// A cursor numbers what a run's events are turned into. The numbers do not depend on
// what a client asked for, so that it can rejoin with other modes.
type cursor struct {
	event int64
	part  int
}

// advance moves on to the next part of an event.
func (c *cursor) advance(e *worker.Event) {
	if c.part++; c.event != e.ID {
		*c = cursor{event: e.ID}
	}
}

func (c cursor) isAfter(other cursor) bool {
	return c.event > other.event || c.event == other.event && c.part > other.part
}

// appendTo appends the cursor as EVENT, or EVENT.PART after the first part.
func (c cursor) appendTo(text []byte) []byte {
	if text = strconv.AppendInt(text, c.event, 10); c.part > 0 {
		text = strconv.AppendInt(append(text, '.'), int64(c.part), 10)
	}
	return text
}

var errBadEventID = invalid("Last-Event-ID: must be the id of one of the stream's events")

func parseCursor(text string) (c cursor, err error) {
	if text == "" || text == "-" {
		return c, nil
	}
	event, part, hasPart := strings.Cut(text, ".")
	if c.event, err = strconv.ParseInt(event, 10, 64); err == nil && hasPart {
		c.part, err = strconv.Atoi(part)
	}
	if err != nil {
		return c, errBadEventID
	}
	return c, nil
}
