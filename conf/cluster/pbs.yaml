# Jobs on PBS Professional or OpenPBS
kind: pbs
