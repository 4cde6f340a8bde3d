# Jobs on Torque
kind: torque
