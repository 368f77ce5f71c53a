package loadgen_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"faultline/loadgen"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"loadgen": func() { loadgen.Main(nil) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata"})
}
