// Package layered lays a directed graph out from top to bottom, after Sugiyama:
// it turns cycles round, puts the nodes in rows, orders each row so that few
// edges cross, and then straightens the edges.
package layered

import (
	"cmp"
	"slices"
)

// A Point is a place in a drawing. Y grows downwards.
type Point struct{ X, Y float64 }

// An Edge joins two nodes, which are numbered from 0.
type Edge struct{ From, To int }

// A Layout says where everything goes.
type Layout struct {
	// Size is the drawing's far corner.
	Size Point
	// Centres has each node's.
	Centres []Point
	// Routes has the points that each edge passes, upright, from the border of
	// its source to that of its target. An edge from a node to itself has none.
	Routes [][]Point
}

// The space between rows, between nodes, beside an edge, and around it all.
const rowGap, nodeGap, edgeGap, margin = 38, 24, 18, 28

// A cell is a node, or the place where an edge passes through a row.
type cell struct {
	row          int
	x, width     float64
	above, below []*cell
}

func (c *cell) isNode() bool { return c.width > 0 }

// Arrange lays out nodes of the given sizes, all of one height. The first node
// is the entry, and if there is an exit it is the last, which is put below all the others.
func Arrange(widths []float64, height float64, edges []Edge, exit bool) Layout {
	nodes := make([]*cell, len(widths))
	var rows [][]*cell
	add := func(c *cell) *cell {
		for len(rows) <= c.row {
			rows = append(rows, nil)
		}
		rows[c.row] = append(rows[c.row], c)
		return c
	}
	for i, row := range rank(len(widths), edges, exit) {
		nodes[i] = add(&cell{row: row, width: widths[i]})
	}
	chains := make([][]*cell, len(edges)) // each from the top down
	for i, e := range edges {
		top, bottom, side := nodes[e.From], nodes[e.To], 1.0
		if top == bottom {
			continue
		} else if top.row > bottom.row {
			top, bottom, side = bottom, top, -1
		}
		// To begin with, edges that lead back pass on the left, and longer ones further out.
		chain := []*cell{top}
		for row := top.row + 1; row < bottom.row; row++ {
			chain = append(chain, add(&cell{row: row, x: side * float64(bottom.row-top.row)}))
		}
		chains[i] = append(chain, bottom)
		for j, c := range chains[i][1:] {
			c.above, chain[j].below = append(c.above, chain[j]), append(chain[j].below, c)
		}
	}
	order(rows)
	l := Layout{Size: Point{place(rows), 2*margin + float64(len(rows))*(height+rowGap) - rowGap}}
	centre := func(c *cell) Point { return Point{c.x, margin + float64(c.row)*(height+rowGap) + height/2} }
	for _, c := range nodes {
		l.Centres = append(l.Centres, centre(c))
	}
	l.Routes = route(chains, centre, height)
	for i, e := range edges {
		if nodes[e.From].row > nodes[e.To].row {
			slices.Reverse(l.Routes[i])
		}
	}
	return l
}

// rank gives each node a row below those of all that lead to it, not counting
// the edges that close a cycle.
func rank(n int, edges []Edge, exit bool) []int {
	targets := make([][]int, n)
	for _, e := range edges {
		targets[e.From] = append(targets[e.From], e.To)
	}
	var finished []int
	seen := make([]bool, n)
	var visit func(int)
	visit = func(i int) {
		if seen[i] {
			return
		}
		seen[i] = true
		for _, to := range targets[i] {
			visit(to)
		}
		finished = append(finished, i)
	}
	for i := range n {
		visit(i)
	}
	rows, placed := make([]int, n), make([]bool, n)
	for _, i := range slices.Backward(finished) {
		if placed[i] = true; i != 0 {
			rows[i] = max(rows[i], 1)
		}
		for _, to := range targets[i] {
			if !placed[to] && to != 0 {
				rows[to] = max(rows[to], rows[i]+1)
			}
		}
	}
	if exit && n > 1 {
		rows[n-1] = slices.Max(rows[:n-1]) + 1
	}
	return rows
}

// order sorts each row by the mean place of its cells' neighbours, and keeps
// the arrangement with the fewest crossings.
func order(rows [][]*cell) {
	var best [][]*cell
	fewest := -1
	for pass := range 8 {
		sweep(rows, pass, func(row []*cell, neighbours func(*cell) []*cell) {
			for _, c := range row {
				if near := neighbours(c); pass > 0 && len(near) > 0 {
					c.x = 0
					for _, n := range near {
						c.x += n.x / float64(len(near))
					}
				}
			}
			slices.SortStableFunc(row, func(a, b *cell) int { return cmp.Compare(a.x, b.x) })
			for i, c := range row {
				c.x = float64(i)
			}
		})
		if n := crossings(rows); fewest < 0 || n < fewest {
			fewest, best = n, nil
			for _, row := range rows {
				best = append(best, slices.Clone(row))
			}
		}
	}
	copy(rows, best)
}

// sweep visits the rows downwards in an even pass, and upwards in an odd one,
// with a cell's neighbours in the row that it has just left.
func sweep(rows [][]*cell, pass int, visit func(row []*cell, neighbours func(*cell) []*cell)) {
	for i, row := range rows {
		if pass%2 == 0 {
			visit(row, func(c *cell) []*cell { return c.above })
		} else {
			visit(rows[len(rows)-1-i], func(c *cell) []*cell { return c.below })
		}
	}
}

func crossings(rows [][]*cell) (n int) {
	for _, row := range rows {
		var ends []float64 // of the edges from cells further left, sorted
		for _, c := range row {
			for _, to := range c.below {
				i, _ := slices.BinarySearch(ends, to.x+0.5)
				n += len(ends) - i
			}
			for _, to := range c.below {
				i, _ := slices.BinarySearch(ends, to.x)
				ends = slices.Insert(ends, i, to.x)
			}
		}
	}
	return n
}

// place gives each cell its x, and returns the drawing's width.
func place(rows [][]*cell) float64 {
	for _, row := range rows {
		pack(row, func(*cell) float64 { return 0 })
	}
	for pass := range 9 {
		sweep(rows, pass, func(row []*cell, neighbours func(*cell) []*cell) {
			pack(row, func(c *cell) float64 { return wish(c, neighbours(c)) })
		})
	}
	left, right := rows[0][0].x, rows[0][0].x
	for _, c := range slices.Concat(rows...) {
		left, right = min(left, c.x-c.width/2), max(right, c.x+c.width/2)
	}
	for _, c := range slices.Concat(rows...) {
		c.x += margin - left
	}
	return right - left + 2*margin
}

// wish is where a cell would stand: amid the neighbours of its own kind, which
// keeps both a run of nodes and a long edge straight.
func wish(c *cell, neighbours []*cell) float64 {
	var xs []float64
	for _, n := range neighbours {
		if n.isNode() == c.isNode() {
			xs = append(xs, n.x)
		}
	}
	if len(xs) == 0 {
		return c.x
	}
	return (slices.Min(xs) + slices.Max(xs)) / 2
}

// pack puts a row's cells as near to their wishes as their order and widths
// allow. Cells that would overlap move as one block, in which edges give way to nodes.
func pack(row []*cell, wish func(*cell) float64) {
	type block struct {
		first       int
		sum, weight float64
	}
	var blocks []block
	offsets := make([]float64, len(row))
	for i, c := range row {
		weight, gap := 1.0, float64(edgeGap)
		if c.isNode() {
			weight = 1e6
		}
		if i > 0 {
			if c.isNode() && row[i-1].isNode() {
				gap = nodeGap
			}
			offsets[i] = offsets[i-1] + (row[i-1].width+c.width)/2 + gap
		}
		b := block{i, weight * (wish(c) - offsets[i]), weight}
		for n := len(blocks) - 1; n >= 0 && blocks[n].sum/blocks[n].weight > b.sum/b.weight; n-- {
			b, blocks = block{blocks[n].first, b.sum + blocks[n].sum, b.weight + blocks[n].weight}, blocks[:n]
		}
		blocks = append(blocks, b)
	}
	end := len(row)
	for _, b := range slices.Backward(blocks) {
		for i := b.first; i < end; i++ {
			row[i].x = b.sum/b.weight + offsets[i]
		}
		end = b.first
	}
}

// route returns each chain's points, from the top down. An edge meets a node on
// the side that it comes from, and edges that join the same two nodes run apart.
func route(chains [][]*cell, centre func(*cell) Point, height float64) [][]Point {
	const apart = 18
	twins := map[[2]*cell][]int{}
	for i, chain := range chains {
		if len(chain) == 2 {
			twins[[2]*cell(chain)] = append(twins[[2]*cell(chain)], i)
		}
	}
	routes := make([][]Point, len(chains))
	for i, chain := range chains {
		shift := 0.0
		if len(chain) == 2 {
			all := twins[[2]*cell(chain)]
			shift = apart * (float64(len(all)-1)/2 - float64(slices.Index(all, i)))
		}
		port := func(c, towards *cell, dy float64) Point {
			reach := max(c.width/2-apart, 0)
			return Point{c.x + max(-reach, min(reach, (towards.x-c.x)*0.4+shift)), centre(c).Y + dy}
		}
		for j, c := range chain {
			if j > 0 {
				routes[i] = append(routes[i], port(c, chain[j-1], -height/2))
			}
			if j < len(chain)-1 {
				routes[i] = append(routes[i], port(c, chain[j+1], height/2))
			}
		}
	}
	return routes
}
