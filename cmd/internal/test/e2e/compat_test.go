//go:build compat

package e2e

import (
	"flag"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
)

var releaseDir = flag.String("release", "", "the folder in which `make compat` built the release")

func released(program string) string { return filepath.Join(*releaseDir, "bin", program) }

func TestTheReleasesProgramsWorkWithThisDaemon(t *testing.T) {
	b := &box{Appliance: rig.Dev(t), t: t}
	cutcard := func(command string, args ...string) rig.Result {
		args = append([]string{command, "--trust", b.TrustFile}, args...)
		return rig.Finish(t, exec.Command(released("cutcard"), args...))
	}
	site := b.publishWith(released("cutcard-publish"))

	// Its Go client: a game server that restarts in mid-hand, and a batched load.
	restart := filepath.Join(*releaseDir, "examples/holdem/restart.sh")
	rig.Finish(t, exec.Command(restart, released("holdem"), b.Socket, b.TrustFile)).Want(t, 0, "holdem-3 hand 3 valid")
	cutcard("bench", "--tables", "50", "--hands", "100", b.Socket).Want(t, 0, "Played 100 hands")

	b.verify(b.Play("t", 1)).Want(t, 0)
	cutcard("verify", "--seed", "lucky 7", b.Path("hand.json")).Want(t, 0, "VALID")
	cutcard("verify", "--seed", "lucky 7", b.awaitPublished(site, "t/1", "reveal")).Want(t, 0, "VALID")
	for _, log := range []string{b.Socket, site} {
		cutcard("audit", log).Want(t, 0)
		if played := b.Audit(log).Total.Played; played != 110 {
			t.Errorf("%s has %d hands", log, played)
		}
	}

	// Face-down hands are new to it. It accuses nobody, and goes on with the tables that it knows.
	faceDown := b.PlayFaceDown("t-down", 1)
	b.Play("t", 2)
	cutcard("verify", b.awaitPublished(site, "t/2", "reveal")).Want(t, 0, "VALID")
	b.verifyFaceDown(faceDown.File(rig.History)).Want(t, 0)
	cutcard("verify", b.Path("hand.json")).Want(t, 2, "UNDECIDED")
	cutcard("audit", b.Socket).Want(t, 2, "UNDECIDED")
	cutcard("bench", "--tables", "2", "--hands", "2", b.Socket).Want(t, 0, "Played 2 hands")

	// After an upgrade, the publisher finds the records that the release copied without knowing them.
	b.publisher.Signal(syscall.SIGTERM)
	site = b.publishWith(rig.Program(t, "cutcard-publish"))
	rig.Run(t, "cutcard", "verify", "--trust", b.TrustFile, b.awaitPublished(site, "t-down/1", "v2 close")).Want(t, 0, "VALID")
}

func TestTheReleasesVerifierAcceptsAPrunedLog(t *testing.T) {
	b := &box{Appliance: rig.Dev(t), t: t}
	open := &client.Hand{Table: "open", Number: 1}
	b.Do(stepsOf(open)[:2]...)
	b.fill("t")
	b.pruneAll()
	b.Do(client.Reveal(open))
	b.pruneAll() // the archive now has the prune event
	_, file := b.HTTP("GET", "/v1/tables/open/hands/1", "")
	for command, subject := range map[string]string{"verify": b.write("hand.json", file), "audit": b.Path("archive")} {
		rig.Finish(t, exec.Command(released("cutcard"), command, "--trust", b.TrustFile, subject)).Want(t, 0, "VALID")
	}
	if b.pruned() != 256 {
		t.Error("the log was not pruned")
	}
}

func TestTheReleasesProgramsAcceptQuotes(t *testing.T) {
	b := newQuotingBox(t, "1s")
	b.serve()
	b.enrol("enrolment")
	b.recordPolicy()
	site := b.publishWith(released("cutcard-publish"))
	b.Play("t", 1)
	b.awaitAttested(1)
	b.Play("t", 2)
	file := b.awaitPublished(site, "t/2", "reveal")
	for _, call := range [][2]string{{"verify", file}, {"audit", b.Socket}, {"audit", site}} {
		rig.Finish(t, exec.Command(released("cutcard"), call[0], "--trust", b.TrustFile, call[1])).Want(t, 0, "VALID")
	}
	b.auditQuotes(site).Want(t, 0, "ATTESTED as a")

	// Its policy and its verifier still work with this daemon's evidence.
	team := securityTeam{t, b.Dir}
	nonce := team.ask(b.Appliance)
	record := exec.Command(released("cutcard"), "attest", "record", "--enrolment", b.Path("enrolment"), "--nonce", nonce, b.Path("evidence"))
	team.keep("policy", rig.Finish(t, record).Want(t, 0, "PASSED"))
	team.verify(nonce).Want(t, 0, "PASSED")
	b.auditQuotes(site).Want(t, 0, "ATTESTED as a claim only")
}
