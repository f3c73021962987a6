# All its code is in bellmanite/mpi.hpp, so it is compiled against the MPI of whoever uses it.
if(NOT TARGET bellmanite::mpi)
  add_library(bellmanite::mpi INTERFACE IMPORTED GLOBAL)
  target_link_libraries(bellmanite::mpi INTERFACE bellmanite::bellmanite MPI::MPI_CXX)
endif()
