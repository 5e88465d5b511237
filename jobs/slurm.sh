#!/usr/bin/env bash
# Trains on one or more Slurm nodes, and resumes by itself after pre-emption or the time limit.
#
#   sbatch --nodes=2 --gpus-per-node=4 jobs/slurm.sh --config=configs/fmgan.py:ml1m --workdir=/shared/runs/ml1m
#
# The run folder and the data must be on a file system that every node sees. Flags given to sbatch replace those below.
#SBATCH --job-name=gan-recsys
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=TERM@300
set -u

first_node="$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)"
port=$((20000 + SLURM_JOB_ID % 10000))
export COORDINATOR="$first_node:$port"
# On the first node its own name may stand for a loopback address, which the other nodes cannot reach.
if [ "$SLURM_JOB_NUM_NODES" -gt 1 ]; then
    export JAX_COORDINATOR_BIND_ADDRESS="${JAX_COORDINATOR_BIND_ADDRESS:-0.0.0.0:$port}"
fi

# shellcheck disable=SC2016  # each task expands its own variables
srun --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" bash -c \
    'exec python -m launch.main "$@" --coordinator="$COORDINATOR" --processes="$SLURM_NTASKS" --process_id="$SLURM_PROCID"' \
    task "$@"
status=$?

# 143 is a run that saved itself on SIGTERM, and 137 one that was killed. A few requeues do not hide a lasting fault.
if { [ "$status" -eq 143 ] || [ "$status" -eq 137 ]; } && [ "${SLURM_RESTART_COUNT:-0}" -lt 20 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
