package terminal_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/internal/terminal"
)

func TestNoControlCharacterIsPrinted(t *testing.T) {
	var out strings.Builder
	p := terminal.Printer{Writer: &out}
	p.Linef("%s", "a\x1b\r\x7f\u009b\u202e\x9b\té")
	p.Table("> ", [][]string{{"two\nlines", "7", ""}, {"é\a", "100", "x"}}, 1)
	require.NoError(t, p.JSONLine([]string{"\x1b\x7f\u009b\u202eé"}))
	assert.Equal(t, "a������\té\n> two lines    7\n> é�         100  x\n"+`["\u001b\u007f\u009b\u202eé"]`+"\n", out.String())
}

func TestClipCountsCharacters(t *testing.T) {
	assert.Equal(t, "é é", terminal.Clip(" é\n é", 3))
	assert.Equal(t, "éé…", terminal.Clip("éééé", 3))
	assert.Equal(t, "abc", terminal.Clip("abc \n", 3))
	assert.Equal(t, "ab…", terminal.Clip("ab  c", 3))
}
