# A template: the release workflow fills it in with envsubst.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: scalecheck
spec:
  version: ${TAG}
  homepage: ${REPOSITORY_URL}
  shortDescription: Find out why a custom resource does not scale
  description: |
    Judges the scale subresource of CRDs, explains why an HPA does nothing,
    and scales in a way that fails when nothing was scaled.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      uri: ${REPOSITORY_URL}/releases/download/${TAG}/scalecheck-linux-amd64.tar.gz
      sha256: ${SHA256_linux_amd64}
      bin: kubectl-scalecheck
    - selector:
        matchLabels: {os: linux, arch: arm64}
      uri: ${REPOSITORY_URL}/releases/download/${TAG}/scalecheck-linux-arm64.tar.gz
      sha256: ${SHA256_linux_arm64}
      bin: kubectl-scalecheck
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      uri: ${REPOSITORY_URL}/releases/download/${TAG}/scalecheck-darwin-arm64.tar.gz
      sha256: ${SHA256_darwin_arm64}
      bin: kubectl-scalecheck
