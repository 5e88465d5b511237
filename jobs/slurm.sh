#!/usr/bin/env bash
# Trains on one or more Slurm nodes, and resumes by itself after pre-emption or the time limit.
#
#   sbatch --nodes=2 --gpus-per-node=4 jobs/slurm.sh --config=configs/fmgan.py:ml1m --workdir=/shared/runs/ml1m
#
# The run folder and the data must be on a file system that every node sees.
#SBATCH --job-name=gan-recsys
#SBATCH --ntasks-per-node=1
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=TERM@300
set -u

first_node="$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)"
export COORDINATOR="$first_node:$((20000 + SLURM_JOB_ID % 10000))"

# shellcheck disable=SC2016  # each task expands its own variables
srun --kill-on-bad-exit bash -c \
    'exec python -m launch.main "$@" --coordinator="$COORDINATOR" --processes="$SLURM_NTASKS" --process_id="$SLURM_PROCID"' \
    task "$@"
status=$?

# 143 is a run that saved itself on SIGTERM, and 137 one that was killed. A few requeues do not hide a lasting fault.
if { [ "$status" -eq 143 ] || [ "$status" -eq 137 ]; } && [ "${SLURM_RESTART_COUNT:-0}" -lt 20 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
