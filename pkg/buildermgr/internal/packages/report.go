package packages

import (
	"context"
	"fmt"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/build"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

const (
	reasonEmpty              = "EmptyPackage"
	reasonForeignEnvironment = "CrossNamespaceReference"
	// reasonForeignURL is in Packages that an earlier release would not build, for a URL that is harmless now.
	reasonForeignURL = "ForeignArchiveURL"

	messageBuilt = "the package is built"
)

// report is what a Package's status should say.
type report struct {
	state           fv1.BuildStatus
	reason, message string
	// log replaces the build log, unless it is nil.
	log *string
	// built are the conditions that speak of a deployment which has just been built.
	built []metav1.Condition
}

// reportWithLog is a report whose message is also the log, which is where the CLI looks for a cause.
func reportWithLog(state fv1.BuildStatus, reason, message string) report {
	message = build.Printable(message)
	return report{state: state, reason: reason, message: message, log: new(message + "\n")}
}

// noBuildNeeded reports on a Package that needs no build now.
func noBuildNeeded(pkg *fv1.Package, state fv1.BuildStatus) report {
	condition := meta.FindStatusCondition(pkg.Status.Conditions, fv1.PackageConditionBuildSucceeded)
	switch {
	case state == fv1.BuildStatusNone:
		return report{state: state, reason: fv1.PackageReasonNoBuildRequired, message: "the package came with its deployment archive", log: new("")}
	case state == fv1.BuildStatusSucceeded:
		return report{state: state, reason: fv1.PackageReasonBuildSucceeded, message: messageBuilt}
	case pkg.Spec.Source.IsEmpty():
		return reportWithLog(state, reasonEmpty, "the package has neither a source nor a deployment archive")
	case condition != nil && condition.Status == metav1.ConditionFalse:
		return report{state: state, reason: condition.Reason, message: condition.Message}
	}
	return report{state: state, reason: fv1.PackageReasonBuildFailed, message: "the build failed; see status.buildlog"}
}

func running(attempt int, output string) report {
	message := "building"
	if attempt > 1 {
		message = fmt.Sprintf("building again after an interruption (attempt %d)", attempt)
	}
	return report{state: fv1.BuildStatusRunning, reason: fv1.PackageReasonBuildRunning, message: message, log: &output}
}

func finished(result *build.Result) report {
	if result.Err != nil {
		r := reportWithLog(fv1.BuildStatusFailed, fv1.PackageReasonBuildFailed, result.Err.Error())
		r.message += "; see status.buildlog"
		output := result.Output
		if output != "" && !strings.HasSuffix(output, "\n") {
			output += "\n"
		}
		r.log = new(output + *r.log)
		return r
	}
	r := report{state: fv1.BuildStatusSucceeded, reason: fv1.PackageReasonBuildSucceeded, message: messageBuilt, log: &result.Output}
	if image := result.Deployment.OCI; image != nil {
		r.built = append(r.built, status.Condition(fv1.PackageConditionOCIPublished, true, fv1.PackageReasonOCIPublished, "pushed to "+build.Printable(image.Image)))
	} else if result.PushError != "" {
		r.built = append(r.built, status.Condition(fv1.PackageConditionOCIPublished, false, fv1.PackageReasonOCIPublishDegraded,
			"stored as an archive, since the push failed: "+result.PushError))
	}
	if result.ReusableBy != "" {
		r.built = append(r.built, reusableBy(result.ReusableBy))
	}
	return r
}

// status returns the fields to write, and whether they say anything new.
func (r report) status(pkg *fv1.Package) (fields map[string]any, changed bool) {
	usable := r.state == fv1.BuildStatusNone || r.state == fv1.BuildStatusSucceeded
	succeeded := status.Condition(fv1.PackageConditionBuildSucceeded, usable, r.reason, r.message)
	if !usable && r.state != fv1.BuildStatusFailed {
		succeeded.Status = metav1.ConditionUnknown
	}
	now := contentOf(pkg)
	wanted := []metav1.Condition{succeeded, status.Condition(fv1.PackageConditionReady, usable, r.reason, r.message), now.condition()}
	conditions, changed := status.Merge(pkg, pkg.Status.Conditions, wanted...)
	if now.deployment != observedContent(pkg).deployment {
		meta.RemoveStatusCondition(&conditions, fv1.PackageConditionOCIPublished)
		meta.RemoveStatusCondition(&conditions, reusableCondition)
	}
	conditions, described := status.Merge(pkg, conditions, r.built...)
	changed = changed || described

	fields = map[string]any{"buildstatus": r.state, "conditions": conditions}
	if r.log != nil {
		fields["buildlog"] = *r.log
	}
	if r.state != pkg.Status.BuildStatus || now != observedContent(pkg) {
		fields["lastUpdateTimestamp"] = metav1.Now()
		changed = true
	}
	return fields, changed
}

// write fails with a conflict unless pkg is the newest version, or there is nothing new to say.
func (r *reconciler) write(ctx context.Context, pkg *fv1.Package, next report) error {
	fields, changed := next.status(pkg)
	if !changed {
		return nil
	}
	return status.Patch(ctx, r.client, pkg, fields)
}
