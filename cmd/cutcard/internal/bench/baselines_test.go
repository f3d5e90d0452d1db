package bench_test

import (
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/miekg/pkcs11"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/floats"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/bench"
	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// repeat does some work for a while, and returns its median in ms and its rate.
func repeat(duration time.Duration, work func()) (median, perSecond float64) {
	var times []time.Duration
	began := time.Now()
	for time.Since(began) < duration {
		start := time.Now()
		work()
		times = append(times, time.Since(start))
	}
	perSecond = float64(len(times)) / time.Since(began).Seconds()
	return bench.SpreadOf(times).P50, perSecond
}

// softHSM times the library alone, with the appliance's key.
func softHSM(b *testing.B, a *rig.Appliance) (median float64) {
	rig.Check(b, softhsm.Use(a.Path("softhsm")))
	api := pkcs11.New(must.Get(softhsm.Module()))
	defer api.Destroy()
	rig.Check(b, api.Initialize())
	defer func() { rig.Check(b, api.Finalize()) }()
	session := must.Get(api.OpenSession(must.Get(api.GetSlotList(true))[0], pkcs11.CKF_SERIAL_SESSION))
	rig.Check(b, api.Login(session, pkcs11.CKU_USER, strings.TrimSpace(string(must.Get(os.ReadFile(a.Path("pin")))))))
	rig.Check(b, api.FindObjectsInit(session, []*pkcs11.Attribute{pkcs11.NewAttribute(pkcs11.CKA_CLASS, pkcs11.CKO_PRIVATE_KEY)}))
	keys, _, err := api.FindObjects(session, 1)
	rig.Check(b, err)
	rig.Check(b, api.FindObjectsFinal(session))
	const ckmEdDSA = 0x1057
	median, _ = repeat(2*time.Second, func() {
		rig.Check(b, api.SignInit(session, []*pkcs11.Mechanism{pkcs11.NewMechanism(ckmEdDSA, nil)}, keys[0]))
		must.Get(api.Sign(session, make([]byte, 96)))
	})
	return median
}

// syncedWrite times the cheapest one there is: a block overwritten in place.
func syncedWrite(b *testing.B) (median float64) {
	file := must.Get(os.Create(filepath.Join(rig.Dir(b), "block")))
	defer file.Close()
	var disk unix.Statfs_t
	if rig.Check(b, unix.Fstatfs(int(file.Fd()), &disk)); disk.Type == unix.TMPFS_MAGIC {
		b.Fatal("the temporary folder is in memory, where a sync is free; set TMPDIR to a folder on a disk")
	}
	median, _ = repeat(2*time.Second, func() {
		must.Get(file.WriteAt(make([]byte, 4096), 0))
		rig.Check(b, unix.Fdatasync(int(file.Fd())))
	})
	return median
}

// seals returns how many envelopes of two cards the standard library makes in a second, on every core.
func seals(b *testing.B) float64 {
	key := must.Get(hpke.DHKEM(ecdh.X25519()).GenerateKey()).PublicKey()
	rates := make([]float64, runtime.NumCPU())
	var all sync.WaitGroup
	for core := range rates {
		all.Go(func() {
			_, rates[core] = repeat(3*time.Second, func() {
				if _, err := hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES128GCM(), make([]byte, 48), make([]byte, 72)); err != nil {
					b.Error(err)
				}
			})
		})
	}
	all.Wait()
	return floats.Sum(rates)
}

// tessera returns its records a second, at the better of two settings.
// Smaller batches and shorter waits are slower.
func tessera(b *testing.B) (best float64) {
	for _, settings := range []string{"-batch 4096 -age 10ms", "-batch 12288 -age 20ms"} {
		out := rig.Finish(b, exec.Command("tessera", append(strings.Fields(settings), "-dir", rig.Dir(b))...)).Want(b, 0)
		best = max(best, must.Get(strconv.ParseFloat(strings.TrimSpace(out), 64)))
	}
	return best
}

// vault returns its calls a second, with all state in memory, on a Unix socket.
func vault(b *testing.B, callers int) float64 {
	dir := rig.Dir(b)
	socket, config := filepath.Join(dir, "vault.sock"), filepath.Join(dir, "vault.hcl")
	rig.Check(b, os.WriteFile(config, fmt.Appendf(nil, "disable_mlock = true\nstorage \"inmem\" {}\nlistener \"unix\" { address = %q }\n", socket), 0o600))
	cmd := exec.Command("vault", "server", "-config", config)
	cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1", "HOME="+dir)
	server := rig.Start(b, cmd)
	defer server.Signal(unix.SIGTERM)
	server.Await(b, "Vault server started")

	setup := must.Get(bench.Dial(socket))
	defer setup.Close()
	var secrets struct {
		Keys  []string `json:"keys"`
		Token string   `json:"root_token"`
	}
	rig.Check(b, json.Unmarshal(must.Get(setup.Call("PUT", "/v1/sys/init", []byte(`{"secret_shares":1,"secret_threshold":1}`))), &secrets))
	must.Get(setup.Call("PUT", "/v1/sys/unseal", fmt.Appendf(nil, `{"key":%q}`, secrets.Keys[0])))
	setup.Header = "X-Vault-Token: " + secrets.Token + "\r\n"
	must.Get(setup.Call("POST", "/v1/sys/mounts/transit", []byte(`{"type":"transit"}`)))
	must.Get(setup.Call("POST", "/v1/transit/keys/k", []byte(`{"type":"ed25519"}`)))

	var calls atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for range callers {
		conn, body := must.Get(bench.Dial(socket)), fmt.Appendf(nil, `{"input":%q}`, base64.StdEncoding.EncodeToString([]byte(rand.Text())))
		defer conn.Close()
		conn.Header = setup.Header
		group.Go(func() error {
			for ; time.Since(began) < 5*time.Second; calls.Add(1) {
				if _, err := conn.Call("POST", "/v1/transit/sign/k", body); err != nil {
					return err
				}
			}
			return nil
		})
	}
	rig.Check(b, group.Wait())
	return float64(calls.Load()) / time.Since(began).Seconds()
}
