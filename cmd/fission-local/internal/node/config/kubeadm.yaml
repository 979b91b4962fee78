apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: {{.NodeIP}}
  bindPort: {{.APIPort}}
nodeRegistration:
  name: {{.Name}}
  criSocket: unix://{{.Socket}}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: {{.Name}}
# Only credentials are made from this. Without a version kubeadm asks the internet for one.
kubernetesVersion: v1.34.0
controlPlaneEndpoint: 127.0.0.1:{{.APIPort}}
certificatesDir: {{.State}}/pki
encryptionAlgorithm: ECDSA-P256
networking:
  serviceSubnet: {{.ServiceRange}}
