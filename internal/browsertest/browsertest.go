// Package browsertest lets tests use a page as a person would, in a real
// headless Chromium.
//
// It finds the browser on PATH. Where there is none the test is skipped, or
// fails if CI is set. Elements are named by CSS selectors, and each method
// waits for its element.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// patience is how long one action may take before the test fails.
const patience = 45 * time.Second

// A Browser has one tab. Its methods end the test if they fail.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// New starts a browser that lasts until the test ends. An error in a page's
// script, or a breach of its Content-Security-Policy, fails the test.
func New(t testing.TB) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(find(t)), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium has no sandbox for root
	)
	ctx, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx), "starting Chromium")

	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for m, err := range messages {
			if err != nil {
				return
			}
			// A page may well be answered with a 4xx status.
			if m.IsException() || m.Type == chromedp.ConsoleError && m.Source != "network" {
				t.Errorf("the browser's console: %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-heard
	})
	b := &Browser{t, ctx}
	b.Resize(1440, 900)
	return b
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	require.Empty(t, os.Getenv("CI"), "there is no chromium on PATH")
	t.Skip("there is no chromium on PATH")
	return ""
}

func run[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Run runs chromedp's own actions.
func (b *Browser) Run(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := run(b, chromedp.Steps(actions...))
	require.NoError(b.t, err)
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.Run(chromedp.Navigate(url))
}

// Click clicks the first element that matches, with the mouse.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	at := poll[[]float64](b, onceShown(selector, `[box.x + box.width / 2, box.y + box.height / 2]`))
	b.Run(chromedp.MouseClickXY(at[0], at[1]))
}

// Fill types text into a field, in place of what it holds.
func (b *Browser) Fill(selector, text string) {
	b.t.Helper()
	b.Wait(onceShown(selector, `(e.value = "", e.focus(), true)`))
	b.Press(text)
}

// onceShown is a script that scrolls to the first match e and gives an expression of
// it and its box, or null until it is shown and the page's scripts have run. Being
// one script, it holds no node that the page could replace meanwhile.
func onceShown(selector, expression string) string {
	return fmt.Sprintf(`(e => {
		e?.scrollIntoViewIfNeeded();
		const box = e?.getClientRects()[0];
		return box && document.readyState == "complete" ? %s : null;
	})(document.querySelector(%s))`, expression, quote(selector))
}

// Press presses keys: characters, or the constants of package chromedp/kb.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	b.Run(chromedp.KeyEvent(keys))
}

// Eval evaluates JavaScript and decodes its result into out, unless that is nil.
func (b *Browser) Eval(script string, out any) {
	b.t.Helper()
	result, err := run(b, chromedp.Evaluate[[]byte](script, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err, script)
	if out != nil {
		require.NoError(b.t, json.Unmarshal(result, out), script)
	}
}

// Wait waits until a JavaScript expression is true, in this page or one that follows.
func (b *Browser) Wait(condition string) {
	b.t.Helper()
	poll[bool](b, "Boolean("+condition+") || null")
}

// poll evaluates a script until it gives something other than null.
func poll[T any](b *Browser, script string) T {
	b.t.Helper()
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); ; <-ticker.C {
		result, err := run(b, chromedp.Evaluate[*T](script))
		if err == nil && result != nil {
			return *result
		}
		if time.Now().After(deadline) {
			page, _ := run(b, chromedp.Evaluate[string]("document.body.innerText"))
			b.t.Fatalf("waited in vain for %s (error: %v); the page says:\n%s", script, err, page)
		}
	}
}

// texts is the script for the text of each match, with its spacing collapsed.
func texts(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].map(e => (e.innerText ?? e.textContent).replace(/\s+/g, " ").trim())`, quote(selector))
}

// WaitText waits until some element that matches holds the text.
func (b *Browser) WaitText(selector, text string) {
	b.t.Helper()
	b.Wait(fmt.Sprintf("%s.some(text => text.includes(%s))", texts(selector), quote(text)))
}

// Text returns the text of the first element that matches.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	b.WaitText(selector, "")
	return b.Texts(selector)[0]
}

// Texts returns the text of each element that matches now. It does not wait.
func (b *Browser) Texts(selector string) (list []string) {
	b.t.Helper()
	b.Eval(texts(selector), &list)
	return list
}

// Resize sets the size of the window, in CSS pixels.
func (b *Browser) Resize(width, height int) {
	b.t.Helper()
	b.Run(chromedp.EmulateViewport(int64(width), int64(height)))
}

// Dark sets whether the user prefers a dark colour scheme.
func (b *Browser) Dark(dark bool) {
	b.t.Helper()
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if dark {
		scheme.Value = "dark"
	}
	b.Run(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{scheme}})
		return err
	}))
}

// Screenshot saves the whole page as name.png, if SUPERSTEP_SCREENSHOTS names a directory.
func (b *Browser) Screenshot(name string) {
	b.t.Helper()
	dir := os.Getenv("SUPERSTEP_SCREENSHOTS")
	if dir == "" {
		return
	}
	png, err := run(b, chromedp.FullScreenshot(100))
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o644))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // only text that is not UTF-8 fails, and then so does the script
	return string(quoted)
}
