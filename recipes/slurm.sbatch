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
#   bash recipes/slurm.sbatch ccmatrix --work /shared/multfull --strategy multfull
#
# submits two jobs: one without GPUs, which downloads and prepares the data, and then this one.
# With sbatch in place of bash, this one does it all.
set -euo pipefail

if [[ -z ${SLURM_JOB_ID:-} ]]; then
  # --wrap takes a line for sh, so each word goes in single quotes.
  prepare=$(printf '%s\n' serumpun recipe "$1" --prepare-only "${@:2}" | sed "s/'/'\\\\''/g; s/.*/'&'/" | paste -s -d " " -)
  first=$(sbatch --parsable --job-name serumpun-prepare --cpus-per-task 16 --time 12:00:00 --wrap "$prepare")
  exec sbatch --dependency "afterok:${first%%;*}" --kill-on-invalid-dep yes "$0" "$@"
fi

# Some versions of srun do not inherit the job's --cpus-per-task.
launcher="srun --kill-on-bad-exit --cpus-per-task ${SLURM_CPUS_PER_TASK:-1}"
exec serumpun recipe "$1" --launcher "$launcher" "${@:2}"
