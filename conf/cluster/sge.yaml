# Jobs on Grid Engine
kind: sge
