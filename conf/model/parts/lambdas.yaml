# @package model
# The weights of the loss, for the methods whose networks give bounds.
lambda1: ${at_published_level:${oc.select:data.paper.lambda1,null},${level}} # The weight of misses; a larger one gives wider intervals, whatever the level. The default is the paper's value for the data set at level 0.95, or else null, with which Algorithm 1 chooses it for the level.
lambda3: ${oc.select:data.paper.lambda3,300} # How sharply the loss tells a hit from a miss. The default is the paper's value for the data set, or else 300.
lambda3_schedule: rising # `rising` reaches `model.lambda3` after four fifths of training, and `fixed` uses it throughout.
lambda3_start: 5 # The value at which `rising` begins.
