#!/usr/bin/env bash
#SBATCH --job-name=serumpun
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --time=24:00:00
#SBATCH --requeue
#
# Runs a recipe with its training stage on every GPU of every node. A requeued job resumes.
# --work must be on a file system that all nodes share, and serumpun must be on the PATH.
#
#   sbatch recipes/slurm.sbatch ccmatrix --work /shared/multfull --strategy multfull
set -euo pipefail

head_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
launcher="srun --kill-on-bad-exit torchrun --nnodes $SLURM_JOB_NUM_NODES --nproc-per-node gpu"
launcher+=" --rdzv-backend c10d --rdzv-id $SLURM_JOB_ID --rdzv-endpoint $head_node:29500 --no-python"
exec serumpun recipe "$1" --launcher "$launcher" "${@:2}"
