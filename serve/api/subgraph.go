package api

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// A level is one run of a subgraph, as its parent graph knows it.
type level struct {
	// node ran it, as the task at this index of the checkpoint with this step, under this name.
	node       string
	step, task int
	name       string
	// text is its part of a [graph.Place.Scope].
	text string
}

func levelOf(sub graph.Subgraph, step int) level {
	return level{node: sub.Node, step: step, task: sub.Index, name: sub.Name}
}

// scopeLevels splits a [graph.Place.Scope], which has STEP.TASK:NAME| for each node of the path.
func scopeLevels(path []string, scope string) []level {
	levels := make([]level, len(path))
	for i, text := range strings.SplitAfterN(scope, "|", len(path)) {
		place, name, _ := strings.Cut(strings.TrimSuffix(text, "|"), ":")
		step, task, _ := strings.Cut(place, ".")
		levels[i] = level{node: path[i], name: name, text: text}
		levels[i].step, _ = strconv.Atoi(step)
		levels[i].task, _ = strconv.Atoi(task)
	}
	return levels
}

// segment is the level's part of a namespace. It hides the name, which a node may have made from its data.
func (l level) segment() string {
	digest := sha256.Sum256([]byte(l.name))
	return fmt.Sprintf("%s:%d-%d-%x", strings.ReplaceAll(url.PathEscape(l.node), ":", "%3A"), l.step, l.task, digest[:4])
}

func joinNamespace(segments []string) string { return strings.Join(segments, "|") }

// stepOfSegment returns the step in a namespace's segment, or -1.
func stepOfSegment(segment string) int {
	_, id, _ := strings.Cut(segment, ":")
	digits, _, _ := strings.Cut(id, "-")
	if step, err := strconv.Atoi(digits); err == nil {
		return step
	}
	return -1
}

// A subgraphRun is one run of a subgraph, read from the thread's log.
type subgraphRun struct {
	namespace string
	// head is its last checkpoint.
	head *checkpoint.Checkpoint
	// private means that it, or a subgraph above it, has a state of its own.
	private bool
}

// checkpoints yields each of them, newest first, with what became of its tasks.
func (r subgraphRun) checkpoints(yield func(*checkpoint.Checkpoint, []checkpoint.TaskLog) bool) {
	for c, progress := r.head, r.head.Progress; c != nil && yield(c, progress); {
		c, progress = c.Parent, c.Ran
	}
}

// children lists the subgraphs that the tasks of c began, by the index of the task.
func (r subgraphRun) children(c *checkpoint.Checkpoint, progress []checkpoint.TaskLog) map[int][]subgraphRun {
	byTask := map[int][]subgraphRun{}
	for i := range progress {
		for _, name := range slices.Sorted(maps.Keys(progress[i].Calls)) {
			head := progress[i].Calls[name]
			namespace := level{node: c.Tasks[i].Node, step: c.Step, task: i, name: name}.segment()
			if r.namespace != "" {
				namespace = r.namespace + "|" + namespace
			}
			byTask[i] = append(byTask[i], subgraphRun{namespace, head, r.private || !head.Start().Call.Shared})
		}
	}
	return byTask
}

// find returns the subgraph with this namespace, at any depth under r.
func (r subgraphRun) find(namespace string) (subgraphRun, bool) {
	for c, progress := range r.checkpoints {
		for _, children := range r.children(c, progress) {
			for _, child := range children {
				if child.namespace == namespace {
					return child, true
				} else if strings.HasPrefix(namespace, child.namespace+"|") {
					return child.find(namespace)
				}
			}
		}
	}
	return r, false
}

// subgraph returns the newest run of a subgraph that has this namespace.
func (t thread) subgraph(c *call, head *untyped.Snapshot, namespace string) (subgraphRun, error) {
	missing := notFound("checkpoint_ns", namespace)
	if head == nil {
		return subgraphRun{}, missing
	}
	log, err := t.logOfStep(c, head, stepOfSegment(namespace))
	if err != nil {
		return subgraphRun{}, err
	} else if log == nil {
		return subgraphRun{}, missing
	}
	found, ok := subgraphRun{head: log.Head}.find(namespace)
	if !ok {
		return found, missing
	} else if found.private && !t.assistant.Subgraphs {
		return found, notGranted("reading a subgraph that has a state of its own", "Subgraphs")
	}
	return found, nil
}

// logOfStep reads the newest top-level step that began at a checkpoint with this number of
// ancestors. It gives nil if there is none.
func (t thread) logOfStep(c *call, head *untyped.Snapshot, step int) (*checkpoint.Log, error) {
	store := t.assistant.graph.Checkpointer()
	if step == head.Step {
		return checkpoint.Load(c.Context(), store, t.ID)
	} else if step < 0 || step > head.Step {
		return nil, nil
	}
	for made, err := range checkpoint.History(c.Context(), store, t.ID) {
		if err != nil {
			return nil, err
		} else if made.Step == step+1 {
			return checkpoint.LoadStep(c.Context(), store, t.ID, made.ParentID, made.ID)
		}
	}
	return nil, nil
}

// showSubgraphState describes a checkpoint of a subgraph. With nested, each task has the state of its own subgraph.
func (t thread) showSubgraphState(r subgraphRun, at *checkpoint.Checkpoint, progress []checkpoint.TaskLog, nested bool) (object, error) {
	channels, err := at.Values()
	if err != nil {
		return nil, err
	}
	children := r.children(at, progress)
	next, tasks := []string{}, []task{}
	for i, planned := range at.Tasks {
		shown := task{ID: derivedID("task", t.ID, at.ID, i), Name: planned.Node}
		if subs := children[i]; len(subs) > 0 {
			sub := subs[len(subs)-1]
			shown.Checkpoint = checkpointRef(t.ID, sub.namespace, nil)
			if nested && (!sub.private || t.assistant.Subgraphs) {
				if shown.State, err = t.showSubgraphState(sub, sub.head, sub.head.Progress, true); err != nil {
					return nil, err
				}
			}
		}
		next, tasks = append(next, planned.Node), append(tasks, shown)
	}
	return object{
		"values": visible(t.assistant, channels), "next": next, "tasks": tasks, "created_at": at.Time.UTC(),
		"checkpoint": checkpointRef(t.ID, r.namespace, checkpointID(at.ID)), "parent_checkpoint": parentRef(t.ID, r.namespace, at.ParentID),
		"metadata": t.stateMetadata(at.Source, at.Step),
	}, nil
}
