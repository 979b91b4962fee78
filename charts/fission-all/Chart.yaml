apiVersion: v2
name: fission-all
description: Fission MT, a multi-tenant distribution of Fission. One label makes a namespace a tenant.
type: application
version: 0.2.0
appVersion: v0.2.0
kubeVersion: ">=1.32.0-0"
keywords: [fission, serverless, multi-tenancy]
sources:
  - https://github.com/fission-mt/fission-mt
