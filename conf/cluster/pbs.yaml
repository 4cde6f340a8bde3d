# Jobs on PBS Pro, OpenPBS or Torque
kind: pbs
