apiVersion: v2
name: fission-all
description: Fission MT, a multi-tenant distribution of Fission. One label makes a namespace a tenant.
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.32.0-0"
keywords: [fission, serverless, multi-tenancy]
sources:
  - https://github.com/fission-mt/fission-mt
