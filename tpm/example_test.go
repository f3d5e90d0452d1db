package tpm_test

import (
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
	"github.com/cutcard/cutcard/tpm"
)

func ExampleDevice_Seal() {
	path, stop := softwareTPM() // stands in for /dev/tpmrm0
	defer stop()
	device := tpm.New(path)
	defer device.Close()

	// The file opens only on this TPM, and only while these PCRs keep their values.
	sealed := must.Get(device.Seal([]byte("the PIN"), []int{0, 7}))
	fmt.Printf("%s\n", must.Get(device.Unseal(sealed)))
	// Output: the PIN
}

func softwareTPM() (path string, stop func()) {
	swtpm := exec.Command("swtpm", "socket", "--tpm2", "--tpmstate", "dir=.", "--flags", "not-need-init,startup-clear",
		"--server", "type=unixio,path=socket")
	swtpm.Dir = must.Get(os.MkdirTemp("", "tpm"))
	must.Do(swtpm.Start())
	path = swtpm.Dir + "/socket"
	probe := tpm.New(path)
	defer probe.Close()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if _, err := probe.Read(make([]byte, 1)); err == nil {
			break
		}
	}
	return path, func() {
		_, _, _ = swtpm.Process.Kill(), swtpm.Wait(), os.RemoveAll(swtpm.Dir)
	}
}
