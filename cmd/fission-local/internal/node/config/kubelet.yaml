apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509:
    clientCAFile: {{.State}}/pki/ca.crt
containerRuntimeEndpoint: unix://{{.Socket}}
cgroupDriver: cgroupfs
cgroupRoot: /{{.Name}}
clusterDNS: [{{.NodeIP}}]
clusterDomain: cluster.local
resolvConf: ""
failSwapOn: false
oomScoreAdj: 0
maxPods: 250
kubeAPIQPS: 200
kubeAPIBurst: 400
# No image could be pulled again.
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 100Mi
podLogsDir: {{.State}}/pod-logs
volumePluginDir: {{.State}}/volume-plugins
