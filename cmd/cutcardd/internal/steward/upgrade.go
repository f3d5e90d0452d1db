package steward

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"strings"
	"syscall"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/admin"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/pin"
	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/tpm"
)

const (
	maxUpgradeSize = 5 << 28 // a whole slot, and the kernel image
	sealedPIN      = "var/lib/cutcard/pin.sealed"
	nextSealedPIN  = sealedPIN + ".next"
	kernelImage    = bootDir + "/EFI/BOOT/BOOTX64.EFI"
	previousImage  = bootDir + "/EFI/previous.efi"
	upgradedMark   = "run/cutcard-upgraded"
)

// upgrade installs the image that the box boots next. Until its last step, the box would still boot the running one.
// Without seal, the new image gets the PIN only from a person.
func (s *Steward) upgrade(seal bool) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		if _, err := os.Stat(s.path(upgradedMark)); err == nil {
			return errors.New("an upgrade is already installed; reboot first")
		}
		image, err := s.receive(http.MaxBytesReader(w, r.Body, maxUpgradeSize))
		if err != nil {
			return err
		}
		defer image.discard()
		build, err := s.checkUpgrade(image)
		if err != nil {
			return err
		}
		if err := s.writeRoot(image); err != nil {
			return err
		}
		if seal {
			if err := s.sealAhead(r.Context(), build); err != nil {
				return err
			}
		}
		if err := s.writeKernel(image); err != nil {
			return err
		}
		_, err = fmt.Fprintf(w, "Installed %s. It starts at the next reboot.\n", build.Name)
		return err
	}
}

func (s *Steward) checkUpgrade(image *signed) (build attest.Build, err error) {
	text, err := fs.ReadFile(image, "build.json")
	if err != nil {
		return build, fmt.Errorf("this is not an image's folder upgrade: %w", err)
	}
	policy, err := attest.Parse[attest.Policy](text)
	if err != nil {
		return build, err
	}
	if len(policy.Builds) != 1 {
		return build, errors.New("its build.json must describe one build")
	}
	// The image's own serial is the time of its commit. The box's is that of the last upgrade's signature.
	for _, dir := range []string{imageDir, stateDir} {
		last, err := readSerial(os.DirFS(s.path(dir)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return build, err
		}
		if image.serial <= last {
			return build, errors.New("this was signed before the running image; to go back, the owner signs it again")
		}
	}
	return policy.Builds[0], attestation.CheckBuild(policy.Builds[0])
}

// writeRoot fills the slot that is not running.
func (s *Steward) writeRoot(image *signed) error {
	idle, running := s.path(partitions, "cutcard-b"), s.path(partitions, "cutcard-a")
	slot, err := os.OpenFile(idle, os.O_WRONLY|os.O_EXCL, 0)
	if errors.Is(err, syscall.EBUSY) { // dm-verity holds it
		idle, running = running, idle
		slot, err = os.OpenFile(idle, os.O_WRONLY|os.O_EXCL, 0)
	}
	if err != nil {
		return err
	}
	defer slot.Close()
	root, err := image.Open("root.img")
	if err != nil {
		return err
	}
	defer root.Close()
	current, err := os.Open(running)
	if err != nil {
		return err
	}
	defer current.Close()
	// A boot finds its root by the UUID in the first block, so it might take a half-written twin.
	head, currentHead := make([]byte, 4096), make([]byte, 4096)
	_, err = io.ReadFull(root, head)
	if _, failure := io.ReadFull(current, currentHead); err != nil || failure != nil {
		return errors.Join(err, failure)
	}
	if bytes.Equal(head, currentHead) {
		return errors.New("the box is running this image already")
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{slot}, io.MultiReader(bytes.NewReader(head), root), make([]byte, 1<<20))
	return errors.Join(err, slot.Sync())
}

// sealAhead seals the PIN to the present firmware and another build, once the log says so.
func (s *Steward) sealAhead(ctx context.Context, build attest.Build) error {
	cfg, err := s.config()
	if err != nil {
		return err
	}
	sealed, err := os.ReadFile(s.path(sealedPIN))
	if err != nil {
		return err
	}
	pcrs, err := tpm.SealedPCRs(sealed)
	if err != nil {
		return err
	}
	maps.Copy(pcrs, build.PCRs)
	device := tpm.New(s.TPM)
	defer device.Close()
	secret, err := device.Unseal(sealed)
	if err != nil {
		return err
	}
	defer clear(secret)
	event := admin.Request{Name: build.Name, PCRs: build.PCRs}
	if err := admin.Call(ctx, cfg.Listen.Admin, "upgrade", event, nil); err != nil {
		return fmt.Errorf("an upgrade must be logged, which only a leading daemon can do: %w", err)
	}
	if sealed, err = device.SealTo(secret, pcrs); err != nil {
		return err
	}
	return pin.ReplaceSealed(s.path(nextSealedPIN), sealed, func(string) error { return nil })
}

func (s *Steward) writeKernel(image *signed) error {
	current, err := os.Open(s.path(kernelImage))
	if err != nil {
		return err
	}
	defer current.Close()
	kernel, err := image.Open("cutcard.efi")
	if err != nil {
		return err
	}
	defer kernel.Close()
	if err := replace(s.path(previousImage), current); err != nil {
		return err
	}
	if err := replace(s.path(kernelImage), kernel); err != nil {
		return err
	}
	return errors.Join(write(s.path(upgradedMark), nil, 0o600),
		replace(s.path(stateDir, "serial"), strings.NewReader(fmt.Sprintln(image.serial))))
}

// finishUpgrade drops the old image's seal, once the new image has shown that it can open its own.
func (s *Steward) finishUpgrade() error {
	sealed, err := os.ReadFile(s.path(nextSealedPIN))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	device := tpm.New(s.TPM)
	defer device.Close()
	secret, err := device.Unseal(sealed)
	if err != nil {
		return err
	}
	clear(secret)
	return rename(s.path(nextSealedPIN), s.path(sealedPIN))
}
