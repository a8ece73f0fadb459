# Usage: Rscript mclust_peer.R DIRECTORY. For each NAME.K.csv, writes the labels and the seconds to NAME.K.csv.out.
suppressMessages(library(mclust))
for (path in list.files(commandArgs(TRUE)[1], "[.]csv$", full.names = TRUE)) {
  n_groups <- as.integer(sub(".*[.]([0-9]+)[.]csv$", "\\1", path))
  X <- as.matrix(read.csv(path, header = FALSE))
  set.seed(0)
  seconds <- system.time(fit <- Mclust(X, G = n_groups, verbose = FALSE))[["elapsed"]]
  write(c(seconds, if (is.null(fit)) rep(1, nrow(X)) else fit$classification), paste0(path, ".out"), 1)
}
