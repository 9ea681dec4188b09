---
# The gate over real ssh, with the real lspci and Docker, on simulated hosts. Needs root.
driver:
  name: default
  options:
    managed: false
platforms: []
prerun: false
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
