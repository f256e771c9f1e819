// Package data holds UnderCover's built-in data folder. Its people and events
// are fictional, and its answer keys are model-labelled.
package data

import "embed"

// Files is the folder, ready for dataset.Load.
//
//go:embed *
var Files embed.FS
