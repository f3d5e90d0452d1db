//go:build js && wasm

// Wasm is the page's engine: package report, as the global cutcardEngine.
package main

import (
	"syscall/js"

	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/web/internal/report"
)

func main() {
	js.Global().Set("cutcardEngine", map[string]any{
		"maxFileSize": max(proof.MaxHandFileSize, proof.MaxTrustSize),
		"answer":      js.FuncOf(answer),
	})
	select {}
}

// answer takes a question's name, its parameters in JSON, and a Uint8Array.
func answer(_ js.Value, args []js.Value) any {
	file := make([]byte, args[2].Length())
	js.CopyBytesToGo(file, args[2])
	return string(report.Answer(args[0].String(), []byte(args[1].String()), file))
}
