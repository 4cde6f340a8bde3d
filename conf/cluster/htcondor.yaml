# Jobs on HTCondor, with a shared file system
kind: htcondor
