# The tests of upstream's suite that do not pass. doc/compatibility.md lists them too.
#   outcome   fail or skip
#   says      text in the test's output, so that another cause does not pass for this one
# and one reason:
#   needs     the internet, an image or an add-on that we lack
#   internal  it asserts an upstream internal that our design replaces
# A test that skips itself on every cluster has `disabledUpstream` instead.

TestCreateFunctionWithURL:
  outcome: fail
  says: raw.githubusercontent.com
  needs: the internet

TestPackageChecksum:
  outcome: fail
  says: raw.githubusercontent.com
  needs: the internet

TestKubectlApply:
  outcome: fail
  says: raw.githubusercontent.com
  needs: the internet

TestGoEnv:
  outcome: fail
  says: golang.org/x/example
  needs: the internet

TestJavaEnv:
  outcome: skip
  says: JVM_RUNTIME_IMAGE is not set
  needs: a JVM image

TestJVMJerseyEnv:
  outcome: skip
  says: JVM_JERSEY_RUNTIME_IMAGE is not set
  needs: a Jersey image

TestRustEnv:
  outcome: skip
  says: RUST_RUNTIME_IMAGE is not set
  needs: a Rust image

TestTensorflowServingEnv:
  outcome: skip
  says: TS_RUNTIME_IMAGE is not set
  needs: a TensorFlow Serving image

TestHPAScaleUnderLoad:
  outcome: fail
  says: hpa decided to scale
  needs: a metrics server

TestCanary/success:
  outcome: fail
  says: weight for function
  needs: Prometheus, and a canary role that serves labelled tenants

TestCanary/rollback:
  outcome: fail
  says: weight for function
  needs: Prometheus, and a canary role that serves labelled tenants

TestMCPToolsListAndCall:
  outcome: skip
  says: not reachable
  needs: an MCP role that serves labelled tenants

TestGatewayRoute:
  outcome: skip
  says: TEST_GATEWAY_PARENTREF unset
  needs: a Gateway controller

TestFunctionLogsLokiCorrelation:
  outcome: skip
  says: FISSION_TEST_LOKI unset
  needs: Loki and an OpenTelemetry collector

TestOCIPackagePoolmgrImageVolume:
  outcome: skip
  says: FISSION_TEST_IMAGE_VOLUME not set
  internal: image volumes; here the agent pulls every OCI package

TestOCIPackageNewdeployImageVolume:
  outcome: skip
  says: FISSION_TEST_IMAGE_VOLUME not set
  internal: image volumes; here the agent pulls every OCI package

TestOCIPathBSecrets:
  outcome: skip
  says: FISSION_TEST_IMAGE_VOLUME not set
  internal: image volumes; here the agent pulls every OCI package

TestPoolmgrFunctionEndpointSlice:
  outcome: skip
  says: executor.functionServices.enabled is off
  internal: a Service for each poolmgr function; our router watches the pods

TestTenantWorkloadBindingAdmissionPolicy:
  outcome: skip
  says: only in dynamic-namespace mode
  internal: the admission policy of upstream's dynamic tenancy mode

TestIdleObjectsReaper:
  outcome: skip
  says: unstable under parallel CI load
  disabledUpstream: true
