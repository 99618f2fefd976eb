# Rscript btgp.R SEED, in a folder with x.txt, y.txt and x_test.txt. Writes predicted.txt (the mean
# and the 5% and 95% quantiles), and prints the CPU seconds of the fit with its predictions.
library(tgp)
set.seed(as.integer(commandArgs(trailingOnly = TRUE)))
x <- read.table("x.txt")
y <- scan("y.txt", quiet = TRUE)
x_test <- read.table("x_test.txt")
# nug.p = 0 holds the nugget at gd[1].
spent <- system.time(
  fit <- btgp(x, y, x_test, BTE = c(2000, 7000, 2), nug.p = 0, gd = c(1e-6, 0.5),
              pred.n = FALSE, verb = 0)
)
write.table(cbind(fit$ZZ.mean, fit$ZZ.q1, fit$ZZ.q2), "predicted.txt",
            row.names = FALSE, col.names = FALSE)
cat(spent[["user.self"]] + spent[["sys.self"]])
