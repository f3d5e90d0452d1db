// Assemble builds the verifier page with Go and esbuild alone. Run it in
// shuffle/web, as `make web` does:
//
//	assemble ESBUILD OUTDIR
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"
)

const goNotice = "/* Includes Go's wasm_exec.js. Copyright The Go Authors; BSD licence: go.dev/LICENSE */"

// An asset is a file whose name changes with its content.
type asset struct {
	Path, Integrity, Text string
}

func newAsset(stem, extension string, content []byte) asset {
	sum := sha256.Sum256(content)
	return asset{
		Path:      fmt.Sprintf("assets/%s-%x.%s", stem, sum[:8], extension),
		Integrity: "sha256-" + base64.StdEncoding.EncodeToString(sum[:]),
		Text:      string(content),
	}
}

// parts fill in src/index.html.
type parts struct {
	Script, Style, Engine asset
	Shell                 asset // the offline file, less its engine and trust file
	Offline               bool
}

func main() {
	if err := assemble(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "assemble:", err)
		os.Exit(1)
	}
}

func assemble(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: assemble ESBUILD OUTDIR")
	}
	p, err := compile(args[0])
	if err != nil {
		return err
	}
	p.Offline = true
	shell, err := render(p)
	if err != nil {
		return err
	}
	p.Offline, p.Shell = false, newAsset("offline", "txt", shell)
	index, err := render(p)
	if err != nil {
		return err
	}
	return replace(args[1], p.Script, p.Style, p.Engine, p.Shell, asset{Path: "index.html", Text: string(index)})
}

func compile(esbuild string) (parts, error) {
	goRoot, err := output(exec.Command("go", "env", "GOROOT"))
	if err != nil {
		return parts{}, err
	}
	runtime := filepath.Join(strings.TrimSpace(string(goRoot)), "lib/wasm/wasm_exec.js")
	// Names are kept, for readers. Comments go, as they would hold this machine's paths.
	script, err := output(exec.Command(esbuild, "src/main.ts", "--bundle", "--target=es2022", "--banner:js="+goNotice,
		"--alias:go-runtime="+runtime, "--minify-whitespace", "--line-limit=120"))
	if err != nil {
		return parts{}, err
	}
	style, err := output(exec.Command(esbuild, "src/style/index.css", "--bundle"))
	if err != nil {
		return parts{}, err
	}
	engine, err := compileEngine()
	return parts{
		Script: newAsset("page", "js", script),
		Style:  newAsset("page", "css", style),
		Engine: newAsset("engine", "wasm", engine),
	}, err
}

func compileEngine() ([]byte, error) {
	scratch, err := os.MkdirTemp("", "cutcard-web")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	wasm := filepath.Join(scratch, "engine.wasm")
	// Without inlining, the download is smaller by a twelfth.
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-gcflags=all=-l", "-ldflags=-s -w -buildid=",
		"-o", wasm, "./internal/wasm")
	build.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0")
	if _, err := output(build); err != nil {
		return nil, err
	}
	return os.ReadFile(wasm)
}

func output(command *exec.Cmd) ([]byte, error) {
	command.Stderr = os.Stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command, err)
	}
	return out, nil
}

// render uses text/template because an inline script must keep its exact
// bytes, which the policy names by hash. Nothing here comes from a user.
func render(p parts) ([]byte, error) {
	page, err := template.ParseFiles("src/index.html")
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = page.Execute(&html, p)
	return html.Bytes(), err
}

func replace(dir string, files ...asset) error {
	assets := filepath.Join(dir, "assets")
	if err := os.RemoveAll(assets); err != nil {
		return err
	}
	if err := os.MkdirAll(assets, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(dir, file.Path), []byte(file.Text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
