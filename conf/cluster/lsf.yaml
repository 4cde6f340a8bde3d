# Jobs on IBM LSF
kind: lsf
