# A Ray cluster on AWS; see docs/cluster.md. Run `ray up cluster.yaml` in this directory.
#
# First replace sg-REPLACE with a security group that allows traffic between its members, and SSH
# only from your network. By default, Ray would create a group that allows SSH from any address.
#
# Then replace ami-REPLACE with an image that has Docker and a current NVIDIA driver, such as:
#   aws ssm get-parameter --region us-east-1 --query Parameter.Value --name \
#     /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
cluster_name: bemsweep
max_workers: 34
upscaling_speed: 4
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py314-cpu
  container_name: bemsweep

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # reserves the head's cores for the driver
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image ami-REPLACE
      SecurityGroupIds: [&group sg-REPLACE]
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150}}
  simulation:
    min_workers: 0
    max_workers: 32
    resources: {CPU: 32}
    node_config:
      InstanceType: c6i.8xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot}
      SecurityGroupIds: [*group]
      BlockDeviceMappings: *disk
  training:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 4, GPU: 1}
    labels: {bemsweep/gpu-only: "true"}  # so that CPU tasks do not keep the node running
    docker:
      worker_image: rayproject/ray:2.61.0-py314-gpu
    node_config:
      InstanceType: g5.xlarge
      ImageId: *image
      SecurityGroupIds: [*group]
      BlockDeviceMappings: *disk

file_mounts:
  /tmp/bemsweep: .
rsync_exclude: [.git]
rsync_filter: [.gitignore]

setup_commands:
  - sudo apt-get update && sudo apt-get install --yes libx11-6  # required by EnergyPlus
  - pip install --constraint /tmp/bemsweep/requirements.lock '/tmp/bemsweep[cluster]'

head_start_ray_commands:
  - ray stop
  # gRPC's fork handlers kill some of the servers that the head starts for ray:// clients.
  - >-
    ulimit -n 65536; GRPC_ENABLE_FORK_SUPPORT=0 ray start --head --port=6379
    --object-manager-port=8076 --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
