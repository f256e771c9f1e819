// Package nodes has ready-made nodes for graphs that talk to language models.
package nodes
