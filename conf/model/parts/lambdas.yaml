# @package model
# The published values where the data set has them.
lambda1: ${oc.select:data.paper.lambda1,15}
lambda3: ${oc.select:data.paper.lambda3,300}
lambda3_schedule: rising # or fixed
lambda3_start: 5
