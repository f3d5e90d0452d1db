package api

import (
	"net/http"
	"path"
	"strings"

	"github.com/cutcard/cutcard/seedsvc/internal/dealer"
	"github.com/cutcard/cutcard/seedsvc/internal/revealed"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
)

func (s *Server) routes() http.Handler {
	const v1, v2 = "/v1/tables/{table}/hands/{hand}", "/v2/tables/{table}/hands/{hand}"
	mux := http.NewServeMux()
	mux.Handle("POST "+v1+"/commit", s.route("commit", s.step(revealedStep(wire.Commit))))
	mux.Handle("POST "+v1+"/deal", s.route("deal", s.step(revealedStep(wire.Deal))))
	mux.Handle("POST "+v1+"/reveal", s.route("reveal", s.step(revealedStep(wire.Reveal))))
	mux.Handle("POST /v1/batch", s.route("batch", s.batch(revealedOp)))
	mux.Handle("GET "+v1+"/deal", s.route("get_deal", s.again(state.Revealed, revealed.Dealt)))
	mux.Handle("GET "+v1, s.route("get_hand", s.getHand))

	mux.Handle("POST "+v2+"/commit", s.route("v2_commit", s.step(s.faceDownStep(wire.Commit))))
	mux.Handle("POST "+v2+"/deal", s.route("v2_deal", s.step(s.faceDownStep(wire.Deal))))
	mux.Handle("POST "+v2+"/draws/{draw}", s.route("v2_draw", s.step(s.faceDownStep(wire.Draw))))
	mux.Handle("POST "+v2+"/close", s.route("v2_close", s.step(s.faceDownStep(wire.Close))))
	mux.Handle("POST /v2/batch", s.route("v2_batch", s.batch(s.faceDownOp)))
	mux.Handle("GET "+v2+"/deal", s.route("v2_get_deal", s.again(state.FaceDown, dealer.Dealt)))
	mux.Handle("GET "+v2+"/draws/{draw}", s.route("v2_get_draw", s.getDraw))
	mux.Handle("GET "+v2, s.route("v2_get_hand", s.getFaceDownHand))

	mux.Handle("GET /v1/tables/{table}", s.route("get_table", s.getTable))
	mux.Handle("GET /v1/tables", s.route("get_tables", s.getTables))
	mux.Handle("GET /v1/key", s.route("get_key", s.getKey))
	mux.Handle("GET /v1/log", s.route("get_log", s.getLog))
	mux.Handle("POST /v1/log/copied", s.route("copied", s.copied))
	mux.Handle("GET /log/checkpoint", s.route("get_checkpoint", s.getCheckpoint))
	mux.Handle("GET /log/tile/{path...}", s.route("get_tile", s.getTile))
	unknown := s.route("unknown", func(c *call) (any, error) {
		if !tidy(c.URL.Path) {
			return nil, wire.BadRequest.Errorf(
				"the path %.200q has an empty or dotted part; is a table or hand missing?", c.URL.Path)
		}
		return nil, wire.NotFound.Errorf(
			"there is no route %.16s %.200q; steps take POST, and reads GET", c.Method, c.URL.Path)
	})
	mux.Handle("/", unknown)
	mux.Handle("/log/tile", unknown)
	// The mux would answer an untidy path itself, before the client is known.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tidy(r.URL.Path) {
			mux.ServeHTTP(w, r)
		} else {
			unknown.ServeHTTP(w, r)
		}
	})
}

func tidy(p string) bool {
	return p == "/" || strings.HasPrefix(p, "/") && path.Clean(p) == strings.TrimSuffix(p, "/")
}
