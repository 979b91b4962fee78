package chart_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
)

func TestGeneratedPackagesAreKeptUnlessTheOperatorAsks(t *testing.T) {
	for values, want := range map[string]string{
		"debugEnv=false": "0s",
		// As after `helm upgrade --reuse-values` from a chart that deleted them by default.
		"buildermgr.deleteUnusedPackages=null,buildermgr.unusedPackageGrace=60m": "0s",
		"buildermgr.deleteUnusedPackages=true":                                   "60m",
	} {
		set := variables(deployments(t, helmtest.Render(t, "--set="+values))["buildermgr"])
		assert.Equal(t, want, set["BUILDERMGR_UNUSED_PACKAGE_GRACE"], values)
	}
}

func TestOnlyTheChartsOwnVolumeIsPrunedAsAWhole(t *testing.T) {
	const bucket = "persistence.storageType=s3,persistence.s3.bucketName=archives"
	for values, want := range map[string]string{
		"storagesvc.archivePruner.exclusive=null,storagesvc.archivePruner.retention=null": "true",
		"persistence.existingClaim=shared":                                                "false",
		bucket:                                                                            "false",
		bucket + ",storagesvc.archivePruner.exclusive=true":                               "true",
	} {
		set := variables(deployments(t, helmtest.Render(t, "--set="+values))["storagesvc"])
		assert.Equal(t, want, set["PRUNE_EXCLUSIVE"], values)
	}
}
