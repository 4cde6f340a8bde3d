# Jobs on Slurm
kind: slurm
